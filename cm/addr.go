package cm

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"syscall"

	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/verbs"
)

// An Addr is one end of a connection. It is a net.Addr.
type Addr struct {
	// Net is the network, such as "tcp".
	Net string
	// IP is the host's address, and on "ib" the GID.
	IP netip.Addr
	// Port is the port, and on "ib" the service ID.
	Port uint64
}

// Network returns a.Net.
func (a Addr) Network() string { return a.Net }

func (a Addr) String() string {
	if a.Net == native {
		return fmt.Sprintf("[%v]:%#x", a.IP, a.Port)
	}
	return netip.AddrPortFrom(a.IP, uint16(a.Port)).String()
}

const native = "ib"

var spaces = map[string]cma.Space{"tcp": cma.SpaceTCP, "udp": cma.SpaceUDP, "sdp": cma.SpaceSDP, native: cma.SpaceIB}

func publicAddr(network string, a cma.Addr) Addr {
	if a.Native {
		return Addr{network, a.IP, a.ServiceID}
	}
	return Addr{network, a.IP, uint64(a.Port)}
}

// Resolve returns the address that a network and an address stand for on dev's fabric.
func Resolve(dev *verbs.Device, network, address string) (Addr, error) {
	at := host.Inside(dev)
	at.Fabric.Enter()
	defer at.Fabric.Leave()
	a, err := parse(at, network, address)
	return publicAddr(network, a), err
}

func parse(at *host.Attachment, network, address string) (cma.Addr, error) {
	if spaces[network] == 0 {
		return cma.Addr{}, fmt.Errorf(`there is no network %q: use "tcp", "udp", "sdp" or "ib"`, network)
	}
	name, service, err := net.SplitHostPort(address)
	if err != nil {
		return cma.Addr{}, err
	}
	base, bits := 10, 16
	if network == native {
		base, bits = 0, 64
	}
	port, err := strconv.ParseUint(service, base, bits)
	if err != nil {
		return cma.Addr{}, fmt.Errorf("address %s: %q is not a number of %d bits", address, service, bits)
	}
	ip, err := lookup(at, name, network == native)
	if err != nil || network != native {
		return cma.Addr{IP: ip, Port: uint16(port)}, err
	}
	a := cma.NativeAddr(ip.As16(), 0, port)
	a.Exact = port != 0
	return a, nil
}

// lookup returns a host's IP address, or the GID of its first port.
func lookup(at *host.Attachment, name string, gid bool) (netip.Addr, error) {
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip, nil
	}
	if name == "" {
		return netip.IPv6Unspecified(), nil
	}
	if name == "localhost" {
		name = at.Adapter.Info.Host
	}
	h, known := at.Lookup(name)
	switch {
	case !known:
		return netip.Addr{}, fmt.Errorf("the fabric has no host %q: %w", name, syscall.EHOSTUNREACH)
	case gid:
		return netip.AddrFrom16(at.Fabric.Adapter(h.Adapters[0]).Ports[1].GID(0)), nil
	}
	return h.Address, nil
}

// portOf returns the connection manager of a device's host, and its view of one of the device's ports.
func portOf(at *host.Attachment, number int) (*cma.Host, *ibcm.Port, error) {
	if at.Scope.Closed() {
		return nil, nil, verbs.ErrClosed
	}
	h, err := at.CM(at.Adapter.Info.Host)
	if err != nil {
		return nil, nil, err
	}
	port, err := at.Port(number)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range h.CM.Ports {
		if p.Port == port {
			return h, p, nil
		}
	}
	return nil, nil, errors.New("the device is not one of its host's")
}
