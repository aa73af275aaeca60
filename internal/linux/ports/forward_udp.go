//go:build linux

package ports

import (
	"errors"
	"math"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// flowTimeout is how long a forwarder keeps its socket for a client that has fallen silent.
const flowTimeout = 2 * time.Minute

// A datagramFlow is the socket from which one client's datagrams go on, and to which replies come.
type datagramFlow struct {
	*net.UDPConn
	used atomic.Bool
}

func (f *forwarder) forwardDatagrams(listener *net.UDPConn) {
	var flows sync.Map // of *datagramFlow, by client
	defer flows.Range(func(_, flow any) bool { flow.(*datagramFlow).Close(); return true })
	buffer := make([]byte, math.MaxUint16)
	for {
		n, client, err := listener.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		servers := f.serversFor(client)
		if err != nil || len(servers) == 0 {
			continue
		}
		known, ok := flows.Load(client)
		if !ok {
			flow := f.openFlow(client, servers[0])
			if flow == nil {
				continue
			}
			known = flow
			flows.Store(client, flow)
			go func() {
				flow.passReplies(listener, client)
				flows.Delete(client)
				flow.Close()
				f.leave()
			}()
		}
		flow := known.(*datagramFlow)
		flow.used.Store(true)
		for _, server := range servers {
			_, _ = flow.WriteToUDPAddrPort(buffer[:n], server) // a datagram may be lost
		}
	}
}

// openFlow returns nil if there is no room for another.
func (f *forwarder) openFlow(client, server netip.AddrPort) *datagramFlow {
	if !f.admit() {
		return nil
	}
	// A host's address would not do: sendto lets through only what is for that host's own sockets.
	from := client.Addr()
	if from.IsLoopback() {
		from = localhost
	}
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: f.sourceFor(from, server.Addr()).AsSlice()})
	if err != nil {
		f.leave()
		return nil
	}
	return &datagramFlow{UDPConn: conn}
}

// passReplies returns when the flow is closed, or has been idle for too long.
func (flow *datagramFlow) passReplies(listener *net.UDPConn, client netip.AddrPort) {
	buffer := make([]byte, math.MaxUint16)
	for {
		_ = flow.SetReadDeadline(time.Now().Add(flowTimeout)) // if it is closed, reading says so
		n, err := flow.Read(buffer)
		if err == nil {
			_, _ = listener.WriteToUDPAddrPort(buffer[:n], client) // a datagram may be lost
		} else if !errors.Is(err, os.ErrDeadlineExceeded) || !flow.used.Swap(false) {
			return
		}
	}
}
