//go:build linux

package ports

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// A forwarder listens at an address of the machine, and passes what comes to a host's socket.
type forwarder struct {
	table *Table
	// at is where it listens, and named is the address that its clients mean.
	at, named netip.AddrPort
	listener  io.Closer
	choose    chooser
	// sign, unless nil, is an abstract Unix socket by which other fabrics know the listener for a forwarder.
	sign io.Closer
}

// A chooser returns the real addresses to which a client's traffic goes: one, none, or for a
// multicast several. It is called with the table's lock.
type chooser func(client netip.AddrPort) []netip.AddrPort

// maxForwarded keeps forwarding from using up our descriptors. A connection takes six.
func maxForwarded() int {
	limit := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // the guess stands
	return int(min(limit.Cur/16, 1<<16))
}

func (t *Table) forward(at, named netip.AddrPort, udp bool, choose chooser) (*forwarder, error) {
	file, bound, err := t.listenAt(at, udp)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f := &forwarder{table: t, at: bound, named: named, choose: choose}
	if udp {
		conn, err := net.FilePacketConn(file)
		if err != nil {
			return nil, err
		}
		f.listener = conn
		go f.forwardDatagrams(conn.(*net.UDPConn))
	} else {
		listener, err := net.FileListener(file)
		if err != nil {
			return nil, err
		}
		f.listener = listener
		go f.forwardConnections(listener.(*net.TCPListener))
	}
	if sign, err := net.ListenUnixgram("unixgram", signFor(udp, f.at)); err == nil {
		f.sign = sign
	}
	t.sweepWithin(urgentSweep)
	return f, nil
}

// listenAt makes the socket by hand, because package net binds a wildcard in place of a multicast address.
func (t *Table) listenAt(at netip.AddrPort, udp bool) (*os.File, netip.AddrPort, error) {
	s, err := newSocket(udp, at.Addr().Is6())
	if err != nil {
		return nil, at, err
	}
	if !udp || at.Addr().IsMulticast() || slices.Contains(t.machine.broadcasts(), at.Addr()) {
		s.set(unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	}
	if err = s.bind(at); err == nil && !udp {
		err = unix.Listen(s.fd, unix.SOMAXCONN)
	}
	if err != nil {
		s.close()
		return nil, at, err
	}
	return os.NewFile(uintptr(s.fd), "forwarder"), s.local(), nil
}

func signFor(udp bool, at netip.AddrPort) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixgram", Name: fmt.Sprintf("@softib-forwarder %v udp=%t", at, udp)}
}

// close leaves the connections that have been made. f may be nil.
func (f *forwarder) close() {
	if f == nil {
		return
	}
	f.listener.Close()
	if f.sign != nil {
		f.sign.Close()
	}
}

func (f *forwarder) serversFor(client netip.AddrPort) []netip.AddrPort {
	f.table.mu.Lock()
	defer f.table.mu.Unlock()
	return f.choose(client)
}

// sourceFor returns the address from which to forward a client's traffic. A server that trusts
// loopback must not take a client from elsewhere for a local one.
func (f *forwarder) sourceFor(client, server netip.Addr) netip.Addr {
	if client.IsLoopback() && client.Is4() == server.Is4() {
		return client
	}
	if !client.IsLoopback() {
		f.table.mu.Lock()
		defer f.table.mu.Unlock()
		own := f.table.machine.list()
		for _, a := range slices.Concat([]netip.Addr{f.at.Addr()}, own) {
			if a.IsGlobalUnicast() && a.Is4() == server.Is4() && slices.Contains(own, a) {
				return a
			}
		}
	}
	if server.Is4() {
		return localhost
	}
	return netip.IPv6Loopback()
}

// admit takes one of the places for a connection or a flow, if there is one. Call leave after.
// It is called without the table's lock.
func (f *forwarder) admit() bool {
	select {
	case f.table.forwarding <- struct{}{}:
		return true
	default:
		f.table.fabric.ExplainDrop(fmt.Sprintf("a client of %v was turned away, because %d are already being forwarded; raise the fabric's ulimit -n",
			f.named, cap(f.table.forwarding)))
		return false
	}
}

func (f *forwarder) leave() { <-f.table.forwarding }
