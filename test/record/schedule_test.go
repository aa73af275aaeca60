//go:build linux

package record

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

// An op is one operation of a recording. Amount is nanoseconds or bytes.
type op struct {
	kind            string
	rank, peer, nic int
	amount, tag     int64
	// requires includes the send of a receive.
	requires []*op
}

// A schedule is a recording, read by other code than the simulator's.
type schedule struct {
	hosts []string
	ops   []*op
	// missed is set if softib has warned that a stall of the machine made it miss samples.
	missed bool
}

// recorded runs a command that records job.goal, and reads that.
func recorded(t *testing.T, f *harness.Fabric, cmd *harness.Cmd) (s *schedule, printed string) {
	t.Helper()
	p := cmd.Start()
	p.Output()
	s = read(t, f, "job.goal")
	s.missed = strings.Contains(p.Printed(), "kept from a core")
	return s, p.Printed()
}

func read(t *testing.T, f *harness.Fabric, name string) *schedule {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(f.Work, name))
	if err != nil {
		t.Fatal(err)
	}
	s, sends := new(schedule), map[int64]*op{}
	var block []*op
	rank := 0
	for line := range strings.Lines(string(text)) {
		scans := func(format string, args ...any) bool {
			_, err := fmt.Sscanf(line, format, args...)
			return err == nil
		}
		o, label, before, host := &op{rank: rank}, 0, 0, ""
		switch {
		case scans("// rank %d on %q", &label, &host):
			s.hosts = append(s.hosts, host)
		case scans("rank %d {", &rank):
			block = nil
		case scans("l%d requires l%d", &label, &before):
			block[label-1].requires = append(block[label-1].requires, block[before-1])
		case scans("l%d: %s %d", &label, &o.kind, &o.amount):
			if o.kind != "calc" && !scans("l%d: %s %db %s %d tag %d", &label, &o.kind, &o.amount, &host, &o.peer, &o.tag) {
				t.Fatalf("cannot read %q", line)
			}
			if _, nic, found := strings.Cut(line, " nic "); found {
				o.nic, _ = strconv.Atoi(strings.TrimSpace(nic))
				sends[o.tag] = o
			}
			block, s.ops = append(block, o), append(s.ops, o)
		}
	}
	for _, o := range s.ops {
		if o.kind == "recv" {
			sent := sends[o.tag]
			if sent == nil || sent.amount != o.amount || sent.peer != o.rank || sent.rank != o.peer {
				t.Fatalf("the receive %+v has the send %+v", o, sent)
			}
			o.requires = append(o.requires, sent)
		}
	}
	return s
}

// sends returns those of a size, in the order of their ranks and files.
func (s *schedule) sends(size int64) (found []*op) {
	for _, o := range s.ops {
		if o.kind == "send" && o.amount == size {
			found = append(found, o)
		}
	}
	return found
}

// past returns all that must end before o starts, on any rank.
func (o *op) past() map[*op]bool {
	all := map[*op]bool{}
	for next := []*op{o}; len(next) > 0; next = next[1:] {
		for _, before := range next[0].requires {
			if !all[before] {
				all[before], next = true, append(next, before)
			}
		}
	}
	return all
}

// computed adds up a rank's compute among the operations that meet a condition.
func (s *schedule) computed(rank int, counts func(*op) bool) (sum time.Duration) {
	for _, o := range s.ops {
		if o.kind == "calc" && o.rank == rank && counts(o) {
			sum += time.Duration(o.amount)
		}
	}
	return sum
}

// checkCompute requires the right amount, or else softib's warning that it is wrong. It allows for the
// time that a busy machine's interrupts take from a program.
func (s *schedule) checkCompute(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if s.missed {
		t.Logf("softib has missed samples, and %s is %v of %v", what, got, want)
	} else if got < want/2 || got > want*5/4+30*time.Millisecond {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}
