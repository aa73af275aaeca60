//go:build linux

package ports

import (
	"net"
	"net/netip"
	"time"
)

// machineAddresses caches the addresses of the machine's interfaces.
type machineAddresses struct {
	unicast, broadcast []netip.Addr
	read               time.Time
}

func (m *machineAddresses) list() []netip.Addr {
	m.update()
	return m.unicast
}

func (m *machineAddresses) broadcasts() []netip.Addr {
	m.update()
	return m.broadcast
}

func (m *machineAddresses) update() {
	if time.Since(m.read) < time.Second {
		return
	}
	m.unicast, m.broadcast, m.read = []netip.Addr{localhost}, []netip.Addr{netip.AddrFrom4([4]byte{255, 255, 255, 255})}, time.Now()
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
