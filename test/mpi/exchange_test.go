//go:build linux

package mpi

import (
	"runtime"
	"testing"

	"github.com/softib/softib/test/harness"
)

// With a rank for each core the ranks yield, and the poller and the copy workers take turns with them.
func TestExchangesWithNoCoreFree(t *testing.T) {
	const mostRanks = 4
	harness.Require(t, "mpirun.openmpi")
	m := implementation{mpirun: "mpirun.openmpi", program: harness.Compile(t, "mpicc.openmpi", "-O2", "testdata/exchange.c")}
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		harness.Contains(t, m.command(f, min(max(runtime.NumCPU(), 2), mostRanks), nil).Output(), "exchanges ok")
	})
}
