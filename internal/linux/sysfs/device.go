package sysfs

import (
	"fmt"
	"path"
	"strconv"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/linux/vfs"
)

// A Fabric runs a function with the engine locked.
type Fabric interface{ Do(func()) }

// A Device is one adapter's part of a host's files.
type Device struct {
	// Name is the device's name on its host, and Index its position there.
	Name  string
	Index int
	// PCI is the directory that the device's "device" link leads to.
	PCI vfs.Entries

	root    vfs.Overlay
	pciPath string // below /sys
	fabric  Fabric
	node    *node.Base
}

// Mount adds /sys/class/infiniband/NAME to a host's files, for the host's adapter
// number index. It is called without the fabric's lock.
func Mount(root vfs.Overlay, fabric Fabric, adapter *node.Base, index int) *Device {
	d := &Device{Name: adapter.Info.Device, Index: index, root: root, fabric: fabric, node: adapter}
	bus := fmt.Sprintf("%04x:%02x", pciDomain+(index+1)>>8, uint8(index+1))
	slot := bus + ":00.0"
	d.PCI = pciFunction(slot, adapter.Info)
	d.pciPath = path.Join("devices", "pci"+bus, slot)
	root.Mount("/sys/"+d.pciPath, d.PCI)
	root.Mount("/sys/bus/pci/devices/"+slot, vfs.Symlink("../../../"+d.pciPath))
	root.Dir("/sys/bus/pci/drivers/" + driverOf(adapter.Info))[slot] = vfs.Symlink("../../../../" + d.pciPath)
	d.AddClass("infiniband", d.Name, d.attributes())
	return d
}

// Path returns where PCI is, below /sys, as in "/devices/pci1b00:01/1b00:01:00.0".
func (d *Device) Path() string { return "/" + d.pciPath }

// AddClass gives the device an entry /sys/class/CLASS/NAME with these files.
func (d *Device) AddClass(class, name string, files vfs.Entries) {
	files["device"] = vfs.Symlink("../../../" + path.Base(d.pciPath))
	files["subsystem"] = vfs.Symlink("../../../../../class/" + class)
	d.root.Dir(path.Join("/sys", d.pciPath, class))[name] = files
	d.root.Dir("/sys/class/" + class)[name] = vfs.Symlink(path.Join("../..", d.pciPath, class, name))
}

// A CharDevice is a file in /dev/infiniband that belongs to one adapter.
type CharDevice struct {
	// Class is such as "infiniband_verbs", and Name such as "uverbs0".
	Class, Name  string
	Major, Minor uint32
	Node         vfs.Node
	// Files are added to "dev", "ibdev" and "uevent" in its class entry.
	Files vfs.Entries
}

// AddCharDevice adds /dev/infiniband/NAME and its class entry.
func (d *Device) AddCharDevice(c CharDevice) {
	files := vfs.Entries{
		"ibdev":  vfs.Line("%s", d.Name),
		"dev":    vfs.Line("%d:%d", c.Major, c.Minor),
		"uevent": vfs.Line("MAJOR=%d\nMINOR=%d\nDEVNAME=infiniband/%s", c.Major, c.Minor, c.Name),
	}
	for name, file := range c.Files {
		files[name] = file
	}
	d.AddClass(c.Class, c.Name, files)
	d.root.Dir("/dev/infiniband")[c.Name] = c.Node
}

func (d *Device) attributes() vfs.Entries {
	info := d.node.Info
	product, kind := plan.ProductOf(info.Model), "softib"
	if info.Model != plan.Generic {
		kind = fmt.Sprint("MT", info.DeviceID)
	}
	ports := vfs.Entries{}
	for _, p := range d.node.Ports[1:] {
		ports[strconv.Itoa(p.Number)] = vfs.DirFunc(func() vfs.Entries { return d.port(p) })
	}
	return vfs.Entries{
		"node_type":      vfs.Line("1: CA"),
		"node_guid":      d.fresh(func() any { return groups(d.node.GUID) }),
		"sys_image_guid": d.fresh(func() any { return groups(d.node.SystemGUID) }),
		"node_desc": vfs.Setting{
			Show: d.fresh(func() any { return d.node.Description }),
			Store: func(text string) {
				d.fabric.Do(func() { agent.Of(d.node).SetDescription(text) })
			},
		},
		"fw_ver":   vfs.Line("%s", product.FirmwareVersion()),
		"hw_rev":   vfs.Line("0x0"),
		"hca_type": vfs.Line("%s", kind),
		"board_id": vfs.Line("%s", product.Board),
		"uevent":   vfs.Line("NAME=%s", d.Name),
		"ports":    ports,
	}
}

// fresh returns a file of one line, whose value is got with the fabric locked.
func (d *Device) fresh(value func() any) vfs.File {
	return func() (text string) {
		d.fabric.Do(func() { text = fmt.Sprintln(value()) })
		return text
	}
}

// groups formats a GUID, or half a GID, as four groups of four digits.
func groups[T ~uint64](v T) string {
	return fmt.Sprintf("%04x:%04x:%04x:%04x", uint16(v>>48), uint16(v>>32), uint16(v>>16), uint16(v))
}
