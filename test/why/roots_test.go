//go:build linux

package why

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type event struct {
	Time                                         time.Time
	Kind, Host, Reason, Cause, Finding, Root, To string
	Waiter                                       struct{ Stack []frame }
}

type frame struct {
	Function string
	Line     int
}

func events(f *harness.Fabric, args ...string) (list []event) {
	f.Softib(append([]string{"why", "--json"}, args...)...).JSON(&list)
	return list
}

func lidOf(f *harness.Fabric, host string) string {
	return strings.TrimSpace(f.On(host, "cat", "/sys/class/infiniband/softib0/ports/1/lid").Output())
}

// query sends a packet from node1 to a LID that will not answer.
func query(f *harness.Fabric, lid string) {
	f.On("node1", "smpquery", "-t", "20", "nodeinfo", lid).Fails()
}

func TestNoRouteNamesTheHostAndItsCable(t *testing.T) {
	check := func(t *testing.T, f *harness.Fabric) {
		t.Helper()
		lid := lidOf(f, "node3")
		f.Softib("link", "down", "node3").Output()
		query(f, lid)
		harness.Contains(t, f.Softib("why").Output(), "is node3's", "node3's cable is out")
		f.Softib("link", "up", "node3").Output()
		harness.Contains(t, f.Softib("why", "node3").Output(), "node3's cable is out")
	}
	t.Run("whole", func(t *testing.T) { check(t, harness.Up(t, harness.Config{})) })
	t.Run("in parts", func(t *testing.T) { check(t, harness.UpParts(t, harness.PartConfigs(t, 2, harness.Config{}))[0]) })
}

func TestASwitchWithoutPowerIsOneFinding(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	lids := []string{lidOf(f, "node3"), lidOf(f, "node4")}
	f.Softib("node", "down", "leaf2").Output()
	f.Softib("why", "--clear").Output()
	for _, lid := range lids {
		query(f, lid)
	}
	if out := f.Softib("why").Output(); strings.Count(out, "leaf2 has no power") != 1 || strings.Count(out, "\n") != 2 {
		t.Errorf("why says:\n%s", out)
	}
	if list := events(f); len(list) < len(lids) || list[0].Root != "leaf2 has no power" || list[0].Reason != "no-route" {
		t.Errorf("the events are %+v", list)
	}
	if out := f.Softib("doctor").Fails().Stdout; !strings.HasPrefix(out, "leaf2: no-power") || strings.Count(out, "Evidence") != 1 {
		t.Errorf("doctor says:\n%s", out)
	}
	f.Softib("node", "up", "leaf2").Output()
	f.Softib("link", "down", "leaf2:3", "leaf2:4").Output()
	query(f, lids[0])
	harness.Contains(t, f.Softib("why", "-n", "1", "--each", "node3").Output(), "leaf2:3", "leaf2:4", "is out")
}

func TestARequestThatFailsNamesTheOutage(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	server, client := f.StartPair("node3", "node1", "ibv_rc_pingpong", "-e", "-n", "100000000")
	defer server.Kill()
	defer client.Kill()
	harness.Eventually(t, "messages flow", func() bool { return f.Received("node3") > 1<<20 })
	f.Softib("link", "down", "node3").Output()
	harness.Eventually(t, "a request fails", func() bool { return len(events(f, "--kind", "failure")) > 0 })
	harness.Contains(t, events(f, "--kind", "failure")[0].Root, "node3's cable is out")
}

func TestSinceClearAndFollow(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	follower := f.Softib("why", "--follow").Start()
	query(f, "900")
	follower.WaitFor("no port has LID 900")
	query(f, "901")
	follower.WaitFor("no port has LID 901")
	follower.Signal(syscall.SIGINT)
	follower.Output()

	all := events(f)
	if got := events(f, "--since", all[len(all)-1].Time.Format(time.RFC3339Nano)); len(got) != 1 || got[0].To != "LID 901" {
		t.Errorf("since the last of %+v, there are %+v", all, got)
	}
	if got := events(f, "--since", "1h"); len(got) != len(all) {
		t.Errorf("of %+v, the last hour has %+v", all, got)
	}
	f.Softib("why", "--since", "lately").Fails("such as 30s")
	f.Softib("why", "--clear", "node1").Fails("takes no host")
	harness.Contains(t, f.Softib("why", "--clear").Output(), fmt.Sprintf("Forgot %d events", len(all)))
	harness.Contains(t, f.Softib("why").Output(), "Nothing has been")
}
