//go:build linux

package umad

import (
	"strconv"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/nldev"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/sysfs"
	"github.com/softib/softib/internal/linux/vfs"
)

// A Fabric guards the engine. Leave runs what the caller has set going.
type Fabric interface {
	Enter()
	Leave()
	// AfterUnlock has a function called once the lock is given up.
	AfterUnlock(func())
}

// Linux gives its first 64 ports these numbers, and the others a major of their own.
const (
	fixedMajor, fixedPorts = 231, 64
	dynamicMajor           = 237
)

// Mount adds the devices of one adapter's ports. A host's ports are numbered from 0
// across its adapters, and first is the number of this adapter's port 1.
func Mount(root vfs.Overlay, device *sysfs.Device, fabric Fabric, adapter *nldev.Device, first int) {
	const class = "infiniband_mad"
	root.Dir("/sys/class/" + class)["abi_version"] = vfs.Line("%d", abi.IB_USER_MAD_ABI_VERSION)
	for i, p := range adapter.Ports[1:] {
		end := &port{fabric: fabric, node: p}
		for kind, d := range [...]struct {
			prefix string
			open   func(*supervisor.Call, *supervisor.Descriptor) (supervisor.File, error)
			listed *[]nldev.CharDevice
		}{{"umad", end.openMAD, &adapter.MAD}, {"issm", end.openSM, &adapter.SM}} {
			name := d.prefix + strconv.Itoa(first+i)
			major, minor := deviceNumber(kind, first+i)
			device.AddCharDevice(sysfs.CharDevice{
				Class: class, Name: name, Major: major, Minor: minor,
				Node:  supervisor.Device{Major: major, Minor: minor, Vectored: true, Open: d.open},
				Files: vfs.Entries{"port": vfs.Line("%d", p.Number)},
			})
			*d.listed = append(*d.listed, nldev.CharDevice{Name: name, Major: major, Minor: minor, ABIVersion: abi.IB_USER_MAD_ABI_VERSION})
		}
	}
}

func deviceNumber(kind, index int) (major, minor uint32) {
	if index < fixedPorts {
		return fixedMajor, uint32(kind*fixedPorts + index)
	}
	return dynamicMajor, uint32(2*(index-fixedPorts) + kind)
}

// A port is what the two devices of one port share.
type port struct {
	fabric Fabric
	node   *node.Port
	// claimed says that issm is open, and wasSM that the port was a manager's before
	// that. The fabric's lock guards both.
	claimed, wasSM bool
}
