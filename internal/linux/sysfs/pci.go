package sysfs

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/linux/vfs"
)

const (
	// pciDomain is one that no machine uses, so our buses hide none of its own.
	pciDomain = 0x1b00

	infiniBandClass = 0x020700
	// pciResources counts the lines of "resource": six base address registers and a ROM.
	pciResources = 7
)

func driverOf(n *plan.Node) string {
	if n.Model == plan.Generic {
		return "softib"
	}
	return "mlx5_core"
}

// pciIDs identify a PCI function. The vendor is also that of the subsystem.
type pciIDs struct{ vendor, device, subsystem uint16 }

// pciFunction names no vendor for the generic model, or middleware would use that vendor's registers.
func pciFunction(slot string, n *plan.Node) vfs.Entries {
	const mellanox, referenceBoard = 0x15b3, 0x0007
	// The modalias selects libibverbs' provider, whatever the device is called.
	modalias, id := "rdma_device:Nrxe", pciIDs{}
	if n.Model != plan.Generic {
		id = pciIDs{mellanox, n.DeviceID, referenceBoard}
		modalias = fmt.Sprintf("pci:v%08Xd%08Xsv%08Xsd%08Xbc02sc07i00", id.vendor, id.device, id.vendor, id.subsystem)
	}
	speed := vfs.Line("%d.0 GT/s PCIe", plan.ProductOf(n.Model).PCIeSpeed)
	return vfs.Entries{
		"modalias":  vfs.Line("%s", modalias),
		"driver":    vfs.Symlink("../../../bus/pci/drivers/" + driverOf(n)),
		"subsystem": vfs.Symlink("../../../bus/pci"),
		"uevent":    vfs.Line("DRIVER=%s\nPCI_SLOT_NAME=%s", driverOf(n), slot),
		"class":     vfs.Line("0x%06x", infiniBandClass),

		"vendor": vfs.Line("0x%04x", id.vendor), "subsystem_vendor": vfs.Line("0x%04x", id.vendor),
		"device": vfs.Line("0x%04x", id.device), "subsystem_device": vfs.Line("0x%04x", id.subsystem),
		"revision": vfs.Line("0x00"),

		// The function has no interrupt and no memory to map. But lspci and DPDK stop at a function that lacks these files.
		"config":   vfs.File(id.configHeader),
		"irq":      vfs.Line("0"),
		"resource": vfs.File(func() string { return strings.Repeat(fmt.Sprintf("0x%016x 0x%016x 0x%016x\n", 0, 0, 0), pciResources) }),

		"numa_node":     vfs.Line("-1"),
		"local_cpulist": vfs.Line("0-%d", runtime.NumCPU()-1),
		"local_cpus":    vfs.Line("%s", cpuMask(runtime.NumCPU())),

		"max_link_speed": speed, "current_link_speed": speed,
		"max_link_width": vfs.Line("16"), "current_link_width": vfs.Line("16"),
	}
}

// configHeader returns the first 64 bytes of the configuration space, which is all that Linux shows an ordinary user.
func (id pciIDs) configHeader() string {
	const memorySpace, busMaster = 0x2, 0x4
	header := struct {
		vendor, device, command, _ uint16
		classAndRevision           uint32
		_                          [32]byte
		subsystemVendor, subsystem uint16
		_                          [16]byte
	}{
		vendor: id.vendor, device: id.device, command: memorySpace | busMaster,
		classAndRevision: infiniBandClass << 8, subsystemVendor: id.vendor, subsystem: id.subsystem,
	}
	b, _ := binary.Append(nil, binary.LittleEndian, header) // the struct has a fixed size
	return string(b)
}

// cpuMask returns the set of the first n processors, in words of 32 bits.
func cpuMask(n int) string {
	if n > 32 {
		return cpuMask(n-32) + ",ffffffff"
	}
	return strconv.FormatUint(1<<n-1, 16)
}
