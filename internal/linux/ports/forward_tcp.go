//go:build linux

package ports

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

func (f *forwarder) forwardConnections(l *net.TCPListener) {
	for {
		client, err := l.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(10 * time.Millisecond) // we may be out of descriptors
		case !f.admit():
			reset(client)
		default:
			go f.forwardConnection(client)
		}
	}
}

func (f *forwarder) forwardConnection(client *net.TCPConn) {
	defer f.leave()
	server, err := f.dial(client.RemoteAddr().(*net.TCPAddr).AddrPort())
	if err != nil {
		f.table.Sweep()
		reset(client)
		return
	}
	defer client.Close()
	defer server.Close()
	abort := func() { reset(client); reset(server) }
	defer context.AfterFunc(f.table.life, abort)()
	pass := func(to, from *net.TCPConn) {
		if _, err := io.Copy(to, from); err != nil { // this splices, so the data stays in the kernel
			abort()
		}
		_ = to.CloseWrite() // the other direction notices a broken connection
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(server, client) })
	pass(client, server)
	passing.Wait()
}

func (f *forwarder) dial(client netip.AddrPort) (*net.TCPConn, error) {
	servers := f.serversFor(client)
	if len(servers) == 0 {
		return nil, syscall.ECONNREFUSED
	}
	actual := servers[0]
	source := netip.AddrPortFrom(f.sourceFor(client.Addr().Unmap(), actual.Addr()), 0)
	// The detour must be on record before the server can accept the connection, so we bind first.
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) (bindErr error) {
		err := raw.Control(func(fd uintptr) {
			s := socket{fd: int(fd), v6: actual.Addr().Is6()}
			bindErr = s.bind(source)
			f.table.mu.Lock()
			defer f.table.mu.Unlock()
			f.table.detours.note(flow{false, s.local(), actual}, detour{to: f.named})
		})
		return errors.Join(err, bindErr)
	}}
	conn, err := dialer.DialContext(f.table.life, "tcp", actual.String())
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

func reset(c *net.TCPConn) {
	_ = c.SetLinger(0) // it may be closed already
	c.Close()
}
