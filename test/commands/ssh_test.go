//go:build linux

package commands

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestSSH(t *testing.T) {
	home := harness.TempDir(t)
	f := harness.Up(t, harness.Config{Unprivileged: true, Env: []string{harness.MockSSH(t), "HOME=" + home, "SHELL=/bin/sh"}})
	for script, want := range map[string]string{
		`ssh -nxq -o BatchMode=yes -oStrictHostKeyChecking=no -p 22 -i key -l me node2 hostname`: "node2\n",
		`ssh me@127.1.0.3 -T -- echo '$(hostname)' '|' tr a-z A-Z`:                               "NODE3\n",
		`ssh node2 ssh node3 ssh localhost hostname`:                                             "node3\n",
		`echo input | ssh node2 cat; echo kept | { ssh -n node2 cat; echo then; cat; }`:          "input\nthen\nkept\n",
		`echo hostname | ssh node4`:                                                              "node4\n",
		`ssh node2 exit 7; echo $?; ssh node2 'kill $$'; echo $?`:                                "7\n255\n",
		`LOST=x LC_PAPER=C ssh node2 'pwd; echo $LOST $LC_PAPER $SOFTIB_HOST ${SSH_CLIENT%% *}'`: home + "\nC node2 127.1.0.1\n",
		`ssh -t node2 tty; ssh -ttn node2 tty | cut -c-9`:                                        "not a tty\n/dev/pts/\n",
		`mkfifo p; ssh -f node2 "hostname >$PWD/p"; cat p`:                                       "node2\n",
		`ssh -L 1:node3:2 node2 true 2>&1; echo $?`:                                              "ssh (softib): -L does not work between the fabric's hosts, which run no ssh server\n255\n",
		`ssh -p 2 me@elsewhere.invalid 'a b' ''; echo $?`:                                        "mock[-p][2][me@elsewhere.invalid][a b][]99\n",
		`ssh node2 ssh -V; echo`:                                                                 "mock[-V]\n",
		`PATH=${PATH%%:*} ssh node9 true 2>&1 | cut -d, -f1`:                                     "ssh (softib): node9 is not a host of the fabric\n",
	} {
		if r := f.On("node1", "sh", "-c", script).Run(); r != (harness.Result{Stdout: want}) {
			t.Errorf("%s: want %q, got %s", script, want, r)
		}
	}
}

func TestSCP(t *testing.T) {
	harness.Require(t, "scp")
	home := harness.TempDir(t)
	f := harness.Up(t, harness.Config{Env: []string{harness.MockSSH(t), "HOME=" + home, "SHELL=/bin/sh"}})
	f.WriteFile("file", "data\n")
	for _, script := range []string{
		`scp -q -P 22 -o BatchMode=yes file me@node2:in-home && cat ~/in-home`,
		`mkdir d && cp file d && scp -rp node3:$PWD/d e && cat e/file`,
		`scp node2:$PWD/file scp://node3/$PWD/between && cat between`,
		`scp file node2:$PWD/ && cat file`, // hosts share their files, so this copies one onto itself
		`scp file ./node2:local && cat node2:local`,
	} {
		if r := f.On("node1", "sh", "-c", script).Run(); r != (harness.Result{Stdout: "data\n"}) {
			t.Errorf("%s: got %s", script, r)
		}
	}

	// A copy that involves no host gets the real scp, with its arguments unchanged.
	const hideRealSCP = `mkdir mock && printf '#!/bin/sh\necho "$@"' >mock/scp && chmod +x mock/scp && PATH=${PATH%%:*}:$PWD/mock `
	if got := f.On("node1", "sh", "-c", hideRealSCP+"scp -r file elsewhere.invalid:").Output(); got != "-r file elsewhere.invalid:\n" {
		t.Errorf("the real scp got %q", got)
	}
}

func TestPdsh(t *testing.T) {
	harness.Require(t, "pdsh")
	f := harness.New(t, harness.Config{Env: []string{harness.MockSSH(t)}})
	if got := f.Softib("run", "pdsh", "-S", "-w", "node[2-4]", "hostname").Output(); sortedLines(got) != "node2: node2\nnode3: node3\nnode4: node4\n" {
		t.Errorf("got %q", got)
	}
}
