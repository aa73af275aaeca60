//go:build linux

package mpi

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// eachUCX runs a test with ucp.c built for Debian's UCX, and for conda-forge's. Objects are those that each can make with DEVX.
func eachUCX(t *testing.T, test func(t *testing.T, program, objects string)) {
	t.Run("Debian", func(t *testing.T) { test(t, harness.Compile(t, "cc", "testdata/ucp.c", "-lucp"), "rcqp,rcsrq") })
	t.Run("conda-forge", func(t *testing.T) {
		prefix := harness.MPI65(t)
		lib := filepath.Join(prefix, "lib")
		test(t, harness.Compile(t, "cc", "testdata/ucp.c", "-I"+filepath.Join(prefix, "include"), "-L"+lib, "-Wl,-rpath,"+lib, "-lucp"), "rcqp,rcsrq,cq")
	})
}

func requireHealthy(t *testing.T, f *harness.Fabric) {
	t.Helper()
	harness.Contains(t, f.Softib("why").Output(), "Nothing has been dropped, refused or failed.")
}

func TestUCXOnAConnectX(t *testing.T) {
	// UCX gives its lane for atomics to an adapter only if DEVX has shown that it has them all.
	const inAdapter, inSoftware = `lane.*rc_mlx5/mlx5_0:1.* amo#0`, `atomics: *\n`
	const reliable = "UCX_TLS=rc_mlx5,ud_mlx5"
	eachUCX(t, func(t *testing.T, program, objects string) {
		paths := []struct {
			name     string
			settings []string
			// shows is what UCX prints of the path.
			shows []string
		}{
			{"rc_mlx5", []string{reliable}, []string{inAdapter}},
			{"DEVX queues", []string{reliable, "UCX_IB_MLX5_DEVX_OBJECTS=" + objects}, []string{inAdapter}},
			{"verbs queues", []string{reliable, "UCX_IB_MLX5_DEVX_OBJECTS="}, []string{inAdapter}},
			{"no DEVX", []string{reliable, "UCX_IB_MLX5_DEVX=n"}, []string{`lane.*rc_mlx5/mlx5_0:1`}},
			{"ud_mlx5", []string{"UCX_TLS=ud_mlx5"}, []string{`lane\[0\].*ud_mlx5/mlx5_0:1.* am`, inSoftware}},
		}
		for _, path := range paths {
			t.Run(path.name, func(t *testing.T) {
				f := harness.Up(t, harness.Config{Model: "connectx6", Env: path.settings})
				folder := harness.TempDir(t)
				peer := f.On("node3", program, folder, "1").Start()
				output := f.On("node1", program, folder, "0").Output()
				harness.Contains(t, peer.Output(), "all checked")
				for _, pattern := range append(path.shows, "all checked") {
					if !regexp.MustCompile(pattern).MatchString(output) || strings.Contains(output, "UCX  ERROR") {
						t.Errorf("want %q and no error in:\n%s", pattern, output)
					}
				}
				// node1 gets a message, two puts and the answer to a get, each of 1 MiB.
				if got := sent(t, f, "node1", "0,1", 1); got < 4<<20 {
					t.Errorf("node1's switch sent it only %d bytes", got)
				}
				requireHealthy(t, f)
			})
		}
	})
}

// Without the adapter's masked operations UCP does atomics in software, so this takes UCT's own.
func TestUCXAddsAtTheRightAddressWithoutDEVX(t *testing.T) {
	prefix := harness.MPI65(t)
	f := harness.Up(t, harness.Config{Model: "connectx6"})
	// add_lat waits for the sum to change in its buffer, which is shorter than most wrong offsets.
	f.Pair("node3", "node1", "env", "UCX_IB_MLX5_DEVX=n", filepath.Join(prefix, "bin", "ucx_perftest"),
		"-d", "mlx5_0:1", "-x", "rc_mlx5", "-t", "add_lat", "-s", "8", "-n", "5", "-w", "1")
	requireHealthy(t, f)
}

func TestUCXFindsNoDCOrTagMatching(t *testing.T) {
	f := harness.Up(t, harness.Config{Model: "connectx6", Env: []string{"UCX_RC_TM_ENABLE=y"}})
	for _, program := range []string{"ucx_info", filepath.Join(harness.MPI65(t), "bin", "ucx_info")} {
		output := f.On("node1", program, "-d").Output()
		harness.Contains(t, output, "Transport: rc_mlx5", "Transport: ud_mlx5", "atomic_xor: 32, 64 bit")
		if strings.Contains(output, "dc_mlx5") || strings.Contains(output, "tag_recv") {
			t.Errorf("%s found DC or tag matching:\n%s", program, output)
		}
	}
	requireHealthy(t, f)
}

func TestMPIOnAConnectX(t *testing.T) {
	eachMPI(t, func(t *testing.T, m implementation) {
		m.config.Model, m.config.Env = "connectx6", []string{"UCX_LOG_LEVEL=info"}
		f := harness.Up(t, m.config)
		harness.Contains(t, runChecked(t, f, m, 4), "rc_mlx5/mlx5_0:1")
		requireHealthy(t, f)
	})
}

const mixedModels = `version: 1
switches: [leaf1]
hosts:
  - {name: node1, adapters: [{model: connectx6}]}
  - node2
  - {name: node3, adapters: [{model: connectx7}]}
  - node4
links: [node1 leaf1, node2 leaf1, node3 leaf1, node4 leaf1]
`

func TestMPIOnMixedModels(t *testing.T) {
	eachMPI(t, func(t *testing.T, m implementation) {
		if m.mpirun != "mpirun.mpich" {
			harness.Long(t)
		}
		m.config.Text, m.config.Env = mixedModels, []string{"UCX_LOG_LEVEL=info"}
		f := harness.Up(t, m.config)
		output := runChecked(t, f, m, 4)
		for _, device := range []string{"mlx5_0", "softib0"} {
			harness.Contains(t, output, fmt.Sprintf("rc_verbs/%s:1", device))
		}
		requireHealthy(t, f)
	})
}
