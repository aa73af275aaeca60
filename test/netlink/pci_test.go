//go:build linux

package netlink

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestAdaptersAreOnThePCIBus(t *testing.T) {
	harness.Require(t, "lspci", "lstopo-no-graphics")
	f := harness.Up(t, harness.Config{Text: `version: 1
switches: sw
hosts: [{name: box, adapters: [{name: plain}, {name: mlx5_3, model: connectx6}]}]
links: [box/plain sw, box/mlx5_3 sw]
`})
	harness.Contains(t, f.On("box", "lspci", "-nvx").Output(),
		"1b00:01:00.0 0207: 15b3:101b", "Subsystem: 15b3:0007", "Kernel driver in use: mlx5_core", "00: b3 15 1b 10 06 00 00 00 00 00 07 02",
		"1b00:02:00.0 0207: 0000:0000")
	harness.Contains(t, f.On("box", "ls", "/sys/bus/pci/devices/1b00:01:00.0/infiniband").Output(), "mlx5_3")
	harness.Contains(t, f.On("box", "lstopo-no-graphics").Output(), "1b00:01:00.0 (InfiniBand)", `OpenFabrics "mlx5_3"`)
}
