//go:build linux

package commands

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/test/harness"
)

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

func TestExecPassesOnWhatAShellWould(t *testing.T) {
	harness.Require(t, "bash", "taskset", "ibv_devinfo")
	f := harness.Up(t, harness.Config{Unprivileged: true})
	f.WriteFile("no-first-line", "cat /proc/self/limits; nice; grep Cpus_allowed_list /proc/self/status; cat /dev/fd/63; echo written >&5; ls /proc/self/fd\n")
	f.WriteFile("script", `cp no-first-line show; chmod +x show; echo read >input; ulimit -Sn 300; ulimit -t 1000; ulimit -Ss 4096; ulimit -Sc 0
		first=$(taskset -cp $$ | grep -o '[0-9]*$')
		nice -n 1 taskset -c $first "$@" ./show 5>&1 63<input`)
	want := f.Command("bash", "script", "env").Output()
	harness.Contains(t, want, " 300 ", "read\nwritten\n")
	for _, prefix := range []string{"softib exec node2 --", "softib exec node1 -- softib exec node2 --", "softib run --"} {
		if got := f.Command("bash", append([]string{"script"}, strings.Fields(prefix)...)...).Output(); got != want {
			t.Errorf("under %s the program has\n%s\nwant\n%s", prefix, got, want)
		}
	}
	// What the program then changes holds for the programs that it runs.
	harness.Contains(t, f.On("node1", "sh", "-c", "ulimit -Sn 77; exec sh -c 'ulimit -n'").Output(), "77")
	// A hard limit below the devices' descriptors does not take the devices away.
	harness.Contains(t, f.Command("sh", "-c", "ulimit -n 100; softib exec node1 -c 'ulimit -n; ibv_devinfo'").Output(), "100\n", "PORT_ACTIVE")
}

func TestExecOnManyHosts(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	r := f.Softib("exec", "node[3-4],127.1.0.3", "-c", `cat; echo $(hostname) $SOFTIB_RANK/$SOFTIB_SIZE $SOFTIB_FIRST_HOST`,
		`$RANK/$WORLD_SIZE $MASTER_ADDR:$MASTER_PORT $LOCAL_RANK/$LOCAL_WORLD_SIZE; printf 'no ' >&2; printf newline >&2`).Setenv("RANK=9").Run()
	const want = "node3: node3 0/3 node3 0/3 node3:29500 0/2\nnode3: node3 2/3 node3 2/3 node3:29500 1/2\nnode4: node4 1/3 node3 1/3 node3:29500 0/1\n"
	if r.Status != 0 || sortedLines(r.Stdout) != want || sortedLines(r.Stderr) != "node3: no newline\nnode3: no newline\nnode4: no newline\n" {
		t.Errorf("got %s", r)
	}

	lines := strings.Split(f.Softib("exec", "node[1-4]", "seq", "20000").Output(), "\n")
	if whole := slices.Compact(slices.Sorted(slices.Values(lines))); len(whole) != 4*20000+1 || len(lines) != len(whole) {
		t.Errorf("got %d lines, of which %d differ", len(lines), len(whole))
	}

	f.Softib("exec", "node[1-5]", "touch", "started").Fails(`no host "node5"`)
	f.Command("test", "!", "-e", "started").Output()
	f.Softib("exec", "node[1-", "true").Fails("bad range")
	f.Softib("exec", "node1,", "true").Fails("empty name")
	f.Softib("exec", "node[1-2]").Fails("name the program")
	if r := f.Softib("exec", "node[1-2]", "no-such-program").Fails("command not found"); r.Status != 127 {
		t.Errorf("got %s", r)
	}
}

func TestOneFailureEndsTheOtherHosts(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{})
	r := f.Softib("exec", "node[1-3]", "-c", `case $RANK in
		0) trap 'echo told; exit' TERM; touch a; sleep 600 & wait;;
		1) trap '' TERM; touch b; sleep 600;;
		2) until [ -e a -a -e b ]; do sleep 0.05; done; exit 7;;
		esac`).Fails("node3: /bin/sh exited with status 7; the others were ended")
	if r.Status != 7 || r.Stdout != "node1: told\n" {
		t.Errorf("got %s", r)
	}

	p := f.Softib("exec", "node[1-2]", "-c", "echo ready; exec sleep 600").Start()
	p.WaitFor("node1: ready")
	p.WaitFor("node2: ready")
	p.Signal(syscall.SIGTERM)
	if r := p.Wait(); r.Status != 128+int(syscall.SIGTERM) {
		t.Errorf("got %s", r)
	}
}

func TestManyHostsInParts(t *testing.T) {
	f := harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{Env: []string{harness.MockSSH(t)}}))[0]
	got := f.Command("sh", "-c", `ulimit -Sn 300; softib exec node1,node4 -c 'echo $(ulimit -n) $(ssh node$((4 - 3 * RANK)) hostname)' 5</dev/null`).Output()
	if sortedLines(got) != "node1: 300 node4\nnode4: 300 node1\n" {
		t.Errorf("got %q", got)
	}
}
