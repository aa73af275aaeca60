package job

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/daemon/programs"
	vt "github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/topology"
)

// startFabric runs the default fabric in this process, and returns its directory.
func startFabric(t *testing.T) string {
	dir := t.TempDir()
	in := vt.Must(daemon.Start(t.Context(), daemon.Options{Dir: dir, Topology: topology.Default(), Log: slog.New(slog.DiscardHandler), Progress: func(string) {}}))
	t.Cleanup(func() { vt.Check(in.Close()) })
	return dir
}

func script(host, text string) Job { return Job{Host: host, Argv: []string{"sh", "-c", text}} }

func TestAGroupsLinesStayWholeAndInOrder(t *testing.T) {
	var out strings.Builder
	g, hosts := Group{Stdout: &out, Stderr: &out}, []string{"node1", "node2", "node3", "node4"}
	for _, host := range hosts {
		g.Jobs = append(g.Jobs, script(host, "printf 'on '; uname -n; printf last"))
	}
	if failure := g.Run(t.Context(), startFabric(t)); failure != nil {
		t.Fatalf("%+v", failure)
	}
	for _, host := range hosts {
		own := slices.DeleteFunc(strings.Split(out.String(), "\n"), func(line string) bool { return !strings.HasPrefix(line, host) })
		if !slices.Equal(own, []string{host + ": on " + host, host + ": last"}) {
			t.Errorf("the lines of %s are wrong in:\n%s", host, &out)
		}
	}
}

func TestTheFirstFailureEndsTheOtherJobs(t *testing.T) {
	var out strings.Builder
	g := Group{Jobs: []Job{script("node1", "exec sleep 3600"), script("node2", "exec sleep 3600"), script("node3", "exit 7")}, Stdout: &out, Stderr: &out}
	if f := g.Run(t.Context(), startFabric(t)); f == nil || f.Job.Host != "node3" || f.Exit != (programs.Exit{Status: 7}) || f.Others != 2 {
		t.Errorf("the failure is %+v", f)
	}
}

func TestAJobIsEndedWhenItsTimeRunsOut(t *testing.T) {
	interrupted := make(chan struct{})
	j := script("node1", "exec sleep 3600")
	j.NoTerminal, j.NoInput, j.Timeout, j.OnInterrupt = true, true, time.Millisecond, func() { close(interrupted) }
	if _, err := j.Run(t.Context(), startFabric(t)); !errors.Is(err, ErrTimeout) || !isClosed(interrupted) {
		t.Errorf("the job ended with %v", err)
	}
}
