//go:build linux

package profile

import (
	"hash/maphash"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/softib/softib/internal/record"
)

// threadScan is the time between searches for new threads.
const threadScan = 5 * time.Millisecond

// missedSamples is the warning of a sampler that could not keep up.
const missedSamples = "some compute is missing or misplaced in the recording, because softib was kept from a core for too long; record on a less busy machine"

// A Process is one that can be sampled.
type Process interface {
	Pid() int
	// Peek returns the program counter and the general registers of a thread, if it is running.
	Peek(thread int) (pc uint64, general []byte, ok bool)
}

// Start samples a process until the sampler is closed.
func Start(p Process) record.Sampler {
	s, err := startPerf(p.Pid())
	if err != nil {
		return startStops(p, err)
	}
	return s
}

// MPIRank returns the rank that a launcher has given a process, or -1.
func MPIRank(pid int) int {
	environment, _ := os.ReadFile(procPath(pid, "environ")) // a process that has ended has none
	for setting := range strings.SplitSeq(string(environment), "\x00") {
		name, value, _ := strings.Cut(setting, "=")
		if rank, err := strconv.Atoi(value); err == nil && rank >= 0 && (name == "OMPI_COMM_WORLD_RANK" || name == "PMI_RANK") {
			return rank
		}
	}
	return -1
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func threadsOf(pid int) map[int]bool {
	entries, _ := os.ReadDir(procPath(pid, "task")) // a process that has ended has none
	threads := make(map[int]bool, len(entries))
	for _, entry := range entries {
		if thread, err := strconv.Atoi(entry.Name()); err == nil {
			threads[thread] = true
		}
	}
	return threads
}

var seed = maphash.MakeSeed()

func hashOf(registers []byte) uint64 { return maphash.Bytes(seed, registers) }
