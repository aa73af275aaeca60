//go:build linux

package ports

import (
	"net"
	"net/netip"
	"strconv"
	"time"
)

// machineAddresses caches the addresses of the machine's interfaces.
type machineAddresses struct {
	unicast, broadcast []netip.Addr
	// links has the index, as text, of each interface that takes multicasts.
	links []string
	read  time.Time
}

func (m *machineAddresses) list() []netip.Addr {
	m.update()
	return m.unicast
}

func (m *machineAddresses) broadcasts() []netip.Addr {
	m.update()
	return m.broadcast
}

func (m *machineAddresses) zones() []string {
	m.update()
	return m.links
}

func (m *machineAddresses) update() {
	if time.Since(m.read) < time.Second {
		return
	}
	m.unicast, m.broadcast, m.read = []netip.Addr{localhost}, []netip.Addr{netip.AddrFrom4([4]byte{255, 255, 255, 255})}, time.Now()
	m.links = nil
	interfaces, _ := net.Interfaces() // then no group of a link is forwarded
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagMulticast != 0 {
			m.links = append(m.links, strconv.Itoa(i.Index))
		}
	}
	found, _ := net.InterfaceAddrs() // then we know only of loopback
	for _, a := range found {
		p, err := netip.ParsePrefix(a.String())
		if err != nil || p.Addr() == localhost || !isPlainUnicast(p.Addr()) {
			continue
		}
		if m.unicast = append(m.unicast, p.Addr()); p.Addr().Is4() && p.Bits() < 31 {
			last := p.Addr().As4()
			for i, mask := range net.CIDRMask(p.Bits(), 32) {
				last[i] |= ^mask
			}
			m.broadcast = append(m.broadcast, netip.AddrFrom4(last))
		}
	}
}
