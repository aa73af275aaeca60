//go:build linux

package netdev

import (
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/vfs"
)

// statistics names the first fields of struct rtnl_link_stats64.
var statistics = []string{
	"rx_packets", "tx_packets", "rx_bytes", "tx_bytes", "rx_errors", "tx_errors", "rx_dropped", "tx_dropped", "multicast", "collisions",
}

// Files returns the interface's directory under /sys. The real one is of the namespace
// in which /sys was mounted.
func (l *Link) Files() vfs.Entries {
	carrier, state := 0, "down"
	if l.Flags&unix.IFF_LOWER_UP != 0 {
		carrier, state = 1, "up"
	}
	if l.Up() && l.Flags&unix.IFF_LOOPBACK != 0 {
		state = "unknown"
	}
	counters := vfs.Entries{}
	for i, name := range statistics[:min(len(statistics), len(l.statistics)/8)] {
		counters[name] = vfs.Line("%d", native.Uint64(l.statistics[8*i:]))
	}
	const derived = unix.IFF_RUNNING | unix.IFF_LOWER_UP | unix.IFF_DORMANT
	flags := l.Flags &^ derived
	if l.Type == unix.ARPHRD_INFINIBAND {
		flags = asBroadcast(flags)
	}
	return vfs.Entries{
		"ifindex":    vfs.Line("%d", l.Index),
		"iflink":     vfs.Line("%d", l.Index),
		"type":       vfs.Line("%d", l.Type),
		"flags":      vfs.Line("%#x", flags),
		"mtu":        vfs.Line("%d", l.MTU),
		"address":    vfs.Line("%v", l.Address),
		"broadcast":  vfs.Line("%v", l.Broadcast),
		"addr_len":   vfs.Line("%d", len(l.Address)),
		"carrier":    vfs.Line("%d", carrier),
		"operstate":  vfs.Line("%s", state),
		"uevent":     vfs.Line("INTERFACE=%s\nIFINDEX=%d", l.Name, l.Index),
		"statistics": counters,
	}
}
