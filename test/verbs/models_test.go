//go:build linux

package verbs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

const mixed = `version: 1
switches: leaf1
hosts:
  - node1
  - {name: node2, adapters: [{model: connectx5}]}
  - {name: node3, adapters: [{model: ConnectX-7}, {name: ibp1s0, model: connectx6}]}
links: [node1 leaf1, node2 leaf1, node3/softib0 leaf1, node3/ibp1s0 leaf1]
`

func TestModelsMixAndHaveTheirIdentities(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: mixed})
	identities := func(f *harness.Fabric) {
		matches(t, f.On("node1", "ibv_devinfo").Output(), `hca_id:\s+softib0`)
		matches(t, f.On("node2", "ibv_devinfo").Output(), `hca_id:\s+mlx5_0`, `fw_ver:\s+16\.`, `vendor_id:\s+0x02c9`, `vendor_part_id:\s+4119`)
		matches(t, f.On("node3", "ibstat").Output(), `CA 'mlx5_0'\s+CA type: MT4129`, `CA 'ibp1s0'\s+CA type: MT4123`)
	}
	identities(f)
	harness.Contains(t, f.On("node2", "sh", "-c", "cd -P /sys/class/infiniband/mlx5_0/device && readlink driver && cat vendor device").Output(),
		"/mlx5_core\n0x15b3\n0x1017\n")
	harness.Contains(t, f.On("node1", "ibnetdiscover").Output(), "devid=0x1021", `"node2 mlx5_0"`)
	for _, kind := range []string{"rc", "ud"} {
		server, client := f.Pair("node2", "node1", "ibv_"+kind+"_pingpong", "-c", "-e", "-n", "20")
		if harness.Contains(t, client, "20 iters in"); strings.Contains(server, "invalid data") {
			t.Error(server)
		}
	}
	saved := filepath.Join(f.Work, "saved.yaml")
	f.Softib("save", "-o", saved).Output()
	identities(harness.Up(t, harness.Config{File: saved}))
}

func TestRealTakesTheModelOfEachDeviceID(t *testing.T) {
	f := harness.Up(t, harness.Config{Model: "real", Text: `version: 1
hosts: [{name: new, adapters: [{device-id: 0x101b}]}, {name: old, adapters: [{device-id: 0x1003}]}]
links: [new old]
`})
	harness.Contains(t, f.On("new", "ibv_devices").Output(), "mlx5_0")
	harness.Contains(t, f.On("old", "ibv_devices").Output(), "softib0")
	f.Softib("run", "--adapter", "connectx4", "true").Fails(`"connectx4" is not a model`, "connectx5")
}

func TestGuestsAndAddedHostsAreConnectXsToo(t *testing.T) {
	f := harness.Up(t, harness.Config{Model: "connectx6"})
	f.Softib("guest", "add", "vm1", "node1").Output()
	f.Softib("host", "add", "node5", "leaf2").Output()
	_, client := f.Pair("node5", "vm1", "ibv_rc_pingpong", "-d", "mlx5_0", "-e", "-n", "20")
	harness.Contains(t, client, "20 iters in")
}

func TestRingsAreSharedWithNoSetting(t *testing.T) {
	f := harness.Up(t, harness.Config{Model: "connectx6"})
	server := f.On("node1", "ibv_srq_pingpong", "-q", "2", "-p", fmt.Sprint(harness.FreePort(t))).Start()
	server.WaitUntil("the fabric has mapped two QPs, a CQ and an SRQ", func() bool {
		maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", f.Daemon.PID()))
		return strings.Count(string(maps), "mlx5 ring") == 4
	})
}

func TestManyQPsAndThreads(t *testing.T) {
	runCases(t, harness.Up(t, harness.Config{File: twoDevices, Model: "connectx6"}), compile(t, "doorbells.c"))
}
