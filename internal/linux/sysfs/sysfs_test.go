package sysfs

import (
	"path"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/linux/vfs"
	"github.com/softib/softib/topology"
)

type unlocked struct{}

func (unlocked) Do(f func()) { f() }

type bareNode struct{ node.Base }

func (*bareNode) Receive(*link.Port, *link.Train) {}

func mounted() (vfs.Overlay, *node.Base) {
	n := new(bareNode)
	n.Init(link.NewEnv(1, false), &topology.Node{
		Kind: topology.Adapter, Device: "mlx5_0", Description: "a host", GUID: 0x0002c90300a1b2c0,
		Ports: 1, PortGUIDs: []topology.GUID{0, 0x0002c90300a1b2c1},
	}, n)
	agent.Attach(&n.Base)
	root := vfs.Overlay{}
	Mount(root, unlocked{}, &n.Base, 0).AddCharDevice(CharDevice{
		Class: "infiniband_verbs", Name: "uverbs0", Major: 231, Minor: 192, Node: vfs.Line(""),
	})
	return root, &n.Base
}

// find follows a path, and the links on it.
func find(root vfs.Overlay, name string) vfs.Node {
	var at vfs.Node = root
	parts := strings.Split(name, "/")[1:]
	for i, part := range parts {
		dir, ok := at.(vfs.Dir)
		if !ok {
			return nil
		}
		at = dir.Lookup(part)
		if target, ok := at.(vfs.Symlink); ok {
			return find(root, path.Join("/", path.Join(parts[:i]...), string(target), path.Join(parts[i+1:]...)))
		}
	}
	return at
}

func TestFilesHoldPresentValuesAsLinuxPrintsThem(t *testing.T) {
	root, n := mounted()
	p := n.Ports[1]
	p.LID, p.Counters[link.XmitPackets], p.Counters[link.MulticastXmitPackets] = 0x2a, 10, 3
	for name, want := range map[string]string{
		"infiniband/mlx5_0/node_guid":                             "0002:c903:00a1:b2c0",
		"infiniband/mlx5_0/ports/1/lid":                           "0x2a",
		"infiniband/mlx5_0/ports/1/sm_lid":                        "0x0",
		"infiniband/mlx5_0/ports/1/state":                         "1: DOWN",
		"infiniband/mlx5_0/ports/1/phys_state":                    "2: Polling",
		"infiniband/mlx5_0/ports/1/rate":                          "10 Gb/sec (4X SDR)",
		"infiniband/mlx5_0/ports/1/gids/0":                        "fe80:0000:0000:0000:0002:c903:00a1:b2c1",
		"infiniband/mlx5_0/ports/1/gids/1":                        "0000:0000:0000:0000:0000:0000:0000:0000",
		"infiniband/mlx5_0/ports/1/pkeys/0":                       "0xffff",
		"infiniband/mlx5_0/ports/1/pkeys/127":                     "0x0000",
		"infiniband/mlx5_0/ports/1/counters/unicast_xmit_packets": "7",
		"infiniband/mlx5_0/ports/1/counters/symbol_error":         "0",
		"infiniband_verbs/uverbs0/dev":                            "231:192",
		"infiniband_verbs/uverbs0/device/modalias":                "rdma_device:Nrxe",
		"infiniband_verbs/uverbs0/subsystem/uverbs0/ibdev":        "mlx5_0",
		"infiniband/mlx5_0/device/driver/1b00:01:00.0/class":      "0x020700",
	} {
		if file, ok := find(root, "/sys/class/"+name).(vfs.File); !ok {
			t.Errorf("%s is not a file", name)
		} else if got := file(); got != want+"\n" {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	for _, name := range []string{"pkeys/128", "pkeys/-1", "gids/00", "gids/x"} {
		if find(root, "/sys/class/infiniband/mlx5_0/ports/1/"+name) != nil {
			t.Errorf("%s exists", name)
		}
	}
}

func TestDescriptionCanBeSet(t *testing.T) {
	root, n := mounted()
	setting := find(root, "/sys/class/infiniband/mlx5_0/node_desc").(vfs.Setting)
	setting.Store(strings.Repeat("x", 70))
	if want := strings.Repeat("x", 64); n.Description != want || setting.Show() != want+"\n" {
		t.Errorf("the description is %q, shown as %q", n.Description, setting.Show())
	}
}

func TestFormats(t *testing.T) {
	for got, want := range map[string]string{
		rateText(topology.Rate{Width: 1, Speed: topology.SDR}): "2.5 Gb/sec (1X SDR)",
		rateText(topology.Rate{Width: 4, Speed: topology.FDR}): "56 Gb/sec (4X FDR)",
		rateText(topology.Rate{Width: 4, Speed: topology.EDR}): "100 Gb/sec (4X EDR)",
		cpuMask(2):  "3",
		cpuMask(40): "ff,ffffffff",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
