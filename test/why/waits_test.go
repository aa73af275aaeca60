//go:build linux

package why

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/test/harness"
)

func program(t *testing.T) string {
	t.Helper()
	return harness.Compile(t, "cc", "-g", "testdata/waits.c", "-libverbs", "-pthread")
}

// startEnds runs waits.c on node1 and node3, until the test ends.
func startEnds(t *testing.T, f *harness.Fabric, first, second string) (a, b *harness.Process) {
	t.Helper()
	dir := harness.TempDir(t)
	one, two := filepath.Join(dir, "1"), filepath.Join(dir, "2")
	a, b = f.On("node1", program(t), one, two, first).Start(), f.On("node3", program(t), two, one, second).Start()
	a.WaitFor("connected")
	b.WaitFor("connected")
	return a, b
}

// awaitEvent returns node1's first event of a kind whose cause has a text.
func awaitEvent(t *testing.T, f *harness.Fabric, kind, text string) (found event) {
	t.Helper()
	harness.Eventually(t, "why has a "+kind+" with "+text, func() bool {
		list := events(f, "node1", "--kind", kind)
		i := slices.IndexFunc(list, func(e event) bool { return strings.Contains(e.Cause, text) })
		if i >= 0 {
			found = list[i]
		}
		return i >= 0
	})
	return found
}

// endAll ends the programs in turn, so that the first never sees its peer go.
func endAll(t *testing.T, f *harness.Fabric, ends ...*harness.Process) {
	t.Helper()
	for i, p := range ends {
		p.Kill()
		harness.Eventually(t, "the program has gone", func() bool { return len(qps(f, "node1"))+len(qps(f, "node3")) < len(ends)-i })
	}
}

type qp struct {
	Number, PID, Sends, Receives int
	Peer                         string
	PeerQP                       int `json:"peer_qp"`
	UnackedPSN                   int `json:"unacked_psn"`
	RecvPSN                      int `json:"recv_psn"`
}

func qps(f *harness.Fabric, host string) (list []qp) {
	f.Softib("qps", host, "--json").JSON(&list)
	return list
}

func TestHangsAreNamedWithNoFlag(t *testing.T) {
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		for _, c := range []struct{ first, second, finding, text, function string }{
			{"unsignalled", "idle", "nothing-signalled", "polls for a completion", "spin"},
			{"unarmed_epoll", "idle", "cq-not-armed", "was never armed", "unarmed_epoll"},
			{"receive", "receive", "deadlock", "on node3, has nothing to send", "sleep_on_channel"},
		} {
			a, b := startEnds(t, f, c.first, c.second)
			e := awaitEvent(t, f, "hang", c.text)
			if e.Finding != c.finding || !slices.ContainsFunc(e.Waiter.Stack, func(f frame) bool { return f.Function == c.function && f.Line > 0 }) {
				t.Errorf("%s gives %+v", c.first, e)
			}
			endAll(t, f, a, b)
		}
		// The watchdog's record outlasts the program.
		a, b := startEnds(t, f, "receive", "idle")
		b.Kill()
		awaitEvent(t, f, "warning", "is gone")
		endAll(t, f, a)
		harness.Contains(t, f.Softib("why").Output(), "[peer-gone]")
	})
}

func TestASendThatWaitsForAReceive(t *testing.T) {
	check := func(t *testing.T, f *harness.Fabric) {
		t.Helper()
		a, b := startEnds(t, f, "send_three", "idle")
		defer endAll(t, f, a, b)
		awaitEvent(t, f, "hang", "has 3 send requests outstanding, but its peer, QP 0x11 on node3, has no receive")
		own, far := qps(f, "node1")[0], qps(f, "node3")[0]
		if own.Sends != 3 || own.Peer != "node3" || own.PeerQP != far.Number || own.UnackedPSN != 0xfffff0 || far.RecvPSN != 0xfffff0 || own.PID == 0 {
			t.Errorf("the QPs are %+v and %+v", own, far)
		}
		harness.Contains(t, f.Softib("qps", "node1").Output(), "node3 QP 0x11", "3 (send at PSN")
	}
	harness.UpEachModel(t, harness.Config{}, check)
	t.Run("in parts", func(t *testing.T) { check(t, harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{}))[1]) })
}

func TestAnIdleProgramHasNoFault(t *testing.T) {
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		noFault := func(what string) {
			if list := events(f); len(list) > 0 {
				t.Errorf("%s is told %+v", what, list)
			}
		}
		for _, way := range []string{"receive", "receive_spinning", "receive_in_thread"} {
			a, b := startEnds(t, f, way, "idle")
			awaitEvent(t, f, "wait", "has 1 receive posted")
			noFault(way)
			endAll(t, f, a, b)
		}
		server := f.On("node1", "rping", "-s", "-p", "7471").Start()
		defer server.Kill()
		awaitEvent(t, f, "wait", "it listens on")
		noFault("rping")
		harness.Contains(t, f.Softib("why").Output(), "Nothing has been", "until an rdma_cm event")
	})
}

func TestAWaitNamesACableThatIsOut(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	a, b := startEnds(t, f, "receive", "idle")
	defer endAll(t, f, a, b)
	f.Softib("link", "down", "node3").Output()
	awaitEvent(t, f, "hang", "node3's cable is out")
}

// alone returns the arguments by which waits.c connects its QP to itself.
func alone(t *testing.T, way string) []string {
	t.Helper()
	file := filepath.Join(harness.TempDir(t), "address")
	return []string{"--", program(t), file, file, way}
}

func TestAnInterruptSaysWhatIsAwaited(t *testing.T) {
	f := harness.New(t, harness.Config{})
	run := f.Softib(append([]string{"run"}, alone(t, "idle")...)...).Start()
	run.WaitFor("connected")
	run.Signal(syscall.SIGTERM)
	r := run.Wait()
	if harness.Contains(t, r.Stderr, "process ", "waits.c:", "SEND PSN"); r.Status != 128+int(syscall.SIGTERM) {
		t.Error(r)
	}
}

func TestATimeoutEndsTheJob(t *testing.T) {
	r := harness.New(t, harness.Config{}).Softib("run", "--timeout", "50ms", "--", "sleep", "1000").Fails("was ended after 50ms")
	if r.Status != 124 {
		t.Error(r)
	}
}
