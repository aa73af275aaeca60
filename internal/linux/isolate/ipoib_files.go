//go:build linux

package isolate

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/linux/sysfs"
	"github.com/softib/softib/internal/linux/vfs"
	"github.com/softib/softib/topology"
)

// files returns the interface's directory under /sys, with what Linux's driver adds to it.
func (i *ibInterface) files(l *netdev.Link) vfs.Entries {
	h, files := i.host, l.Files()
	live := func(value func() any) vfs.File {
		return func() (text string) {
			h.system.fabric.Do(func() { text = fmt.Sprintln(value()) })
			return text
		}
	}
	files["address"] = live(func() any { return i.Address() })
	files["broadcast"] = vfs.Line("%v", i.BroadcastAddress())
	files["addr_len"] = vfs.Line("%d", len(i.BroadcastAddress()))
	files["pkey"] = vfs.Line("%#04x", uint16(i.PKey()))
	files["dev_port"] = live(func() any { return i.Station().Port().Number - 1 })
	files["dev_id"] = live(func() any { return fmt.Sprintf("%#x", i.Station().Port().Number-1) })
	files["speed"] = live(func() any { return int(1000 * sysfs.Rate(i.Station().Port().Port).Gbps()) })
	files["duplex"] = vfs.Line("full")
	files["device"] = vfs.Symlink("../..")
	files["mode"] = vfs.Setting{Show: live(func() any { return modeName(i.Connected()) }), Store: i.setMode}
	top := cmp.Or(i.parent, i)
	files["iflink"] = vfs.Line("%d", top.device.Index)
	files["create_child"] = vfs.Setting{Store: h.onChild(top.createChild)}
	files["delete_child"] = vfs.Setting{Store: h.onChild(top.deleteChild)}
	if i.parent != nil {
		files["parent"] = vfs.File(func() string {
			links, _ := h.ns.Links() // a program may have renamed the parent
			return cmp.Or(links[top.device.Index], &netdev.Link{Name: top.name}).Name + "\n"
		})
	}
	return files
}

func modeName(connected bool) topology.IPoIBMode {
	if connected {
		return topology.ConnectedMode
	}
	return topology.DatagramMode
}

func (i *ibInterface) setMode(text string) {
	var mode topology.IPoIBMode
	if err := mode.UnmarshalText([]byte(text)); err != nil {
		i.host.complain(err)
		return
	}
	i.host.stack.Do(func() { i.SetConnected(mode == topology.ConnectedMode) })
	i.host.stepNow()
}

// onChild returns what stores a P_Key in create_child or delete_child.
func (h *Host) onChild(change func(wire.PKey) error) func(string) {
	return func(text string) {
		number, err := strconv.ParseUint(text, 0, 16)
		if err != nil || wire.PKey(number).Base() == 0 {
			h.complain(fmt.Errorf("%q is not a P_Key, such as 0x8001", text))
			return
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if !h.closed {
			h.complain(change(wire.PKey(number) | fullMember))
			h.reconcile()
		}
	}
}

func (i *ibInterface) createChild(pkey wire.PKey) error {
	h, p := i.host, partition{Partition: topology.Partition{PKey: pkey.Base()}}
	if at := slices.IndexFunc(h.system.partitions, func(known partition) bool { return known.pkey() == pkey }); at >= 0 {
		p = h.system.partitions[at]
	}
	if i.adapter == 0 {
		h.offered[pkey] = true
	}
	return i.newChild(pkey).start(p, netip.Prefix{})
}

func (i *ibInterface) deleteChild(pkey wire.PKey) error {
	h := i.host
	at := slices.IndexFunc(h.interfaces, func(child *ibInterface) bool { return child.parent == i && child.PKey() == pkey })
	if at < 0 {
		return fmt.Errorf("there is no %s to delete", i.childName(pkey))
	}
	h.removeInterface(h.interfaces[at])
	return nil
}
