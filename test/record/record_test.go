//go:build linux

package record

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const twoAdapters = "../verbs/testdata/two-devices.net"

func run(f *harness.Fabric, model, file string, args ...string) *harness.Cmd {
	return f.Softib(append([]string{"run", "--adapter", model, "--record", file}, args...)...)
}

// pair returns a script that runs a server on node1, and its client on node3 as soon as that can connect.
func pair(t *testing.T, command string) string {
	harness.Require(t, strings.Fields(command)[0])
	return fmt.Sprintf("%s -p %d & until '%s' exec node3 -- %[1]s -p %[2]d node1; do kill -0 $! || exit 1; done; wait $!", command, harness.FreePort(t), harness.Binary(t))
}

func TestStockPrograms(t *testing.T) {
	const iterations = 20
	for _, c := range []struct {
		name, command string
		// size is that of the messages, and senders lists the ranks that send them.
		size    int64
		senders []int
		// inTurn says that each message follows the one before.
		inTurn bool
	}{
		{"send", "ibv_rc_pingpong -e -s 5000", 5000, []int{0, 1}, true},
		{"UC", "ibv_uc_pingpong -e -s 5000", 5000, []int{0, 1}, true},
		{"UD", "ibv_ud_pingpong -e -s 500", 500, []int{0, 1}, true},
		{"write", "ib_write_bw -F -N -s 70000", 70000, []int{1}, false},
		{"read", "ib_read_lat -F -e -s 70000", 70000, []int{0}, true},
		{"atomic", "ib_atomic_lat -F -e", 8, []int{0, 1}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			harness.EachModel(t, harness.Config{}, func(t *testing.T, config harness.Config) {
				f := harness.New(t, config)
				run(f, config.Model, "job.goal", "sh", "-c", pair(t, fmt.Sprint(c.command, " -n ", iterations))).Output()
				s := read(t, f, "job.goal")
				if !slices.Equal(s.hosts, []string{"node1", "node3"}) {
					t.Errorf("the ranks are on %v", s.hosts)
				}
				sends := s.sends(c.size)
				if len(sends) != iterations*len(c.senders) {
					t.Fatalf("there are %d messages of %d bytes, want %d from each of %v", len(sends), c.size, iterations, c.senders)
				}
				slices.SortFunc(sends, func(a, b *op) int { return int(a.tag - b.tag) })
				for i, o := range sends {
					if !slices.Contains(c.senders, o.rank) || o.peer == o.rank {
						t.Errorf("message %d goes from rank %d to %d", i, o.rank, o.peer)
					}
					if c.inTurn && i > 0 && !o.past()[sends[i-1]] {
						t.Errorf("message %d does not wait for the one before", i)
					}
				}
				// The hosts are those of the recording, and not the first two.
				harness.Contains(t, f.Softib("sim", "--workload", "job.goal").Output(), "finished", "2 ranks on 2 hosts", "node3/")
			})
		})
	}
}

// checkTurns checks a recording of turns.c.
func checkTurns(t *testing.T, s *schedule, overlap bool) {
	if len(s.hosts) != 2 || len(s.sends(1000)) != 1 || len(s.sends(2000)) != 1 {
		t.Fatalf("want two ranks, and a message from each: %+v", s)
	}
	question, answer := s.sends(1000)[0], s.sends(2000)[0]
	if question.nic != 0 || answer.nic != 1 || !answer.past()[question] {
		t.Errorf("want an answer from adapter 1 after a question from adapter 0, and not %+v after %+v", answer, question)
	}
	all := func(*op) bool { return true }
	s.checkCompute(t, "the first rank's compute", s.computed(question.rank, all), 200*time.Millisecond)
	s.checkCompute(t, "the second rank's compute", s.computed(answer.rank, all), 100*time.Millisecond)
	between := func(o *op) bool { return answer.past()[o] && o.past()[question] }
	s.checkCompute(t, "the compute between question and answer", s.computed(answer.rank, between), 100*time.Millisecond)
	if !overlap {
		s.checkCompute(t, "the compute before the question", s.computed(question.rank, func(o *op) bool { return question.past()[o] }), 200*time.Millisecond)
		return
	}
	s.checkCompute(t, "the compute that waits for the question's completion", s.computed(question.rank, func(o *op) bool { return o.past()[question] }), 0)
	if last := s.sends(3000); len(last) != 1 || !last[0].past()[answer] {
		t.Errorf("want a last message that waits for the answer, and not %+v", last)
	}
}

func turns(t *testing.T) (fabricFile, program string) {
	fabricFile, err := filepath.Abs(twoAdapters)
	if err != nil {
		t.Fatal(err)
	}
	return fabricFile, harness.Compile(t, "cc", "-O2", "-I../verbs/testdata", "testdata/turns.c", "-libverbs")
}

func TestComputeIsNotWaiting(t *testing.T) {
	file, program := turns(t)
	for _, how := range []string{"poll", "memory", "event", "overlap"} {
		t.Run(how, func(t *testing.T) {
			harness.EachModel(t, harness.Config{}, func(t *testing.T, config harness.Config) {
				f := harness.New(t, config)
				s, _ := recorded(t, f, run(f, config.Model, "job.goal", "-f", file, program, how))
				checkTurns(t, s, how == "overlap")
				harness.Contains(t, f.Softib("sim", "--workload", "job.goal").Output(), "2 ranks on 1 host")
			})
		})
	}
}

func TestWithoutPerfEvents(t *testing.T) {
	file, program := turns(t)
	f := harness.New(t, harness.Config{})
	s, printed := recorded(t, f, f.Command(harness.LikeDocker(t), harness.Binary(t), "run", "-f", file, "--record", "job.goal", program, "poll"))
	harness.Contains(t, printed, "sampled only every millisecond", "recorded job.goal")
	checkTurns(t, s, false)
}

func TestMPI(t *testing.T) {
	const ranks, steps, size = 4, 2, 4_000_000
	harness.Require(t, "mpirun.openmpi")
	program := harness.Compile(t, "mpicc.openmpi", "-O2", "../../bench/testdata/mpi_steps.c")
	harness.EachModel(t, harness.Config{}, func(t *testing.T, config harness.Config) {
		f := harness.New(t, config)
		s, _ := recorded(t, f, f.Softib("mpirun", "--mpirun", "mpirun.openmpi", "--adapter", config.Model, "-n", fmt.Sprint(ranks), "--hosts", "node4,node2",
			"--record", "job.goal", program, fmt.Sprint(steps), fmt.Sprint(size), "100000"))
		if h := s.hosts; len(h) != ranks || h[0] != h[2] || h[1] != h[3] || h[0] == h[1] {
			t.Fatalf("the ranks are on %v", h)
		}
		var sent [ranks][ranks]int64
		for _, o := range s.ops {
			if o.kind == "send" {
				sent[o.rank][o.peer] += o.amount
			}
		}
		for rank := range ranks {
			for distance, want := range []int64{0, steps * size / 4, steps * size, 0} {
				if got := sent[rank][(rank+distance)%ranks]; got < want || got > want+size/100 {
					t.Errorf("rank %d sent %d bytes to the rank %d after it, want %d and some headers", rank, got, distance, want)
				}
			}
			s.checkCompute(t, fmt.Sprint("the compute of rank ", rank), s.computed(rank, func(*op) bool { return true }), steps*95*time.Millisecond)
		}
		harness.Contains(t, f.Softib("sim", "--workload", "job.goal").Output(), "4 ranks on 2 hosts")
		harness.Contains(t, f.Softib("sim", "--workload", "job.goal", "--ranks-per-host", "1").Output(), "4 ranks on 4 hosts")
	})
}

func TestFile(t *testing.T) {
	f := harness.New(t, harness.Config{})
	content := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(f.Work, name))
		return string(text)
	}
	pingPong := pair(t, "ibv_rc_pingpong -e -n 5")

	f.WriteFile("notes", "mine")
	run(f, "generic", "notes", "touch", "ran").Fails("notes exists and is not a recording")
	run(f, "generic", "no/job.goal", "touch", "ran").Fails("no/job.goal cannot be written")
	run(f, "generic", ".", "touch", "ran").Fails("is a folder")
	if _, err := os.Stat(filepath.Join(f.Work, "ran")); err == nil || content("notes") != "mine" {
		t.Error("a refused run has run, or has changed the file")
	}

	harness.Contains(t, run(f, "generic", "job.gz", "sh", "-c", pingPong+"; "+pair(t, "ibv_rc_pingpong -e -n 5")).Run().String(), "messages: 20,")
	whole := content("job.gz")
	if !strings.HasPrefix(whole, "\x1f\x8b") {
		t.Error("job.gz is not compressed")
	}
	harness.Contains(t, f.Softib("sim", "--workload", "job.gz").Output(), "20 messages")
	run(f, "generic", "job.gz", "true").Fails("job.gz was not written: no RDMA message")

	interrupted := run(f, "generic", "job.gz", "sh", "-c", pingPong+"; echo halfway; exec sleep 1000").Start()
	interrupted.WaitFor("halfway")
	interrupted.Signal(syscall.SIGTERM)
	harness.Contains(t, interrupted.Wait().String(), "job.gz.partial has only what it had done by then")
	harness.Contains(t, f.Softib("sim", "--workload", "job.gz.partial").Run().String(), "10 messages", "failed or was interrupted")
	if content("job.gz") != whole {
		t.Error("a run that did not end well has replaced the recording")
	}
}
