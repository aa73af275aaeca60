//go:build linux

package isolate

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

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
	files["type"] = vfs.Line("%d", unix.ARPHRD_INFINIBAND)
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
	files["create_child"] = vfs.Setting{Store: h.onChild(h.createChild)}
	files["delete_child"] = vfs.Setting{Store: h.onChild(h.deleteChild)}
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
	i.host.system.fabric.Do(func() { i.SetConnected(mode == topology.ConnectedMode) })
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

func (h *Host) createChild(pkey wire.PKey) error {
	p := partition{Partition: topology.Partition{PKey: pkey.Base()}}
	if at := slices.IndexFunc(h.system.partitions, func(known partition) bool { return known.pkey() == pkey }); at >= 0 {
		p = h.system.partitions[at]
	}
	h.offered[pkey] = true
	return h.addInterface(childName(pkey), p, netip.Prefix{})
}

func (h *Host) deleteChild(pkey wire.PKey) error {
	at := slices.IndexFunc(h.interfaces[1:], func(i *ibInterface) bool { return i.PKey() == pkey })
	if at < 0 {
		return fmt.Errorf("there is no %s to delete", childName(pkey))
	}
	h.removeInterface(h.interfaces[1+at])
	return nil
}
