//go:build linux

package ports

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	vt "github.com/softib/softib/internal/verbstest"
)

// A testFabric has all its hosts here, and passes on the causes of drops.
type testFabric struct {
	Fabric
	causes chan string
}

func (testFabric) Locate(netip.Addr) Location       { return Here }
func (testFabric) Meant(addr netip.Addr) netip.Addr { return addr }
func (f testFabric) ExplainDrop(cause string)       { f.causes <- cause }

func newTable(t *testing.T) (table *Table, causes chan string) {
	causes = make(chan string, 1)
	table = vt.Must(New(testFabric{causes: causes}))
	t.Cleanup(table.Close)
	return table, causes
}

// forwardTo returns the address of a new forwarder to a server.
func forwardTo(t *testing.T, table *Table, server net.Addr) string {
	table.mu.Lock()
	defer table.mu.Unlock()
	to := netip.MustParseAddrPort(server.String())
	f := vt.Must(table.forward(netip.AddrPortFrom(localhost, 0), to, server.Network() == "udp", func(netip.AddrPort) []netip.AddrPort {
		return []netip.AddrPort{to}
	}))
	t.Cleanup(f.close)
	return f.at.String()
}

func echoTCP(t *testing.T) net.Addr {
	listener := vt.Must(net.Listen("tcp4", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			go func() {
				defer c.Close()
				_, _ = io.Copy(c, c) // the client checks
			}()
		}
	}()
	return listener.Addr()
}

func echoUDP(t *testing.T) net.Addr {
	conn := vt.Must(net.ListenPacket("udp4", "127.0.0.1:0"))
	t.Cleanup(func() { conn.Close() })
	go func() {
		buffer := make([]byte, 100)
		for n, from, err := conn.ReadFrom(buffer); err == nil; n, from, err = conn.ReadFrom(buffer) {
			_, _ = conn.WriteTo(buffer[:n], from) // the client checks
		}
	}()
	return conn.LocalAddr()
}

func wantEcho(t *testing.T, c net.Conn) {
	text := fmt.Sprint("from ", c.LocalAddr())
	vt.Must(io.WriteString(c, text))
	got := make([]byte, len(text))
	if _, err := io.ReadFull(c, got); err != nil || string(got) != text {
		t.Errorf("%q came back for %q: %v", got, text, err)
	}
}

// hostListens has a host listen on a port that the kernel chooses, and checks that it can reach that.
func hostListens(t *testing.T, h *Host) {
	fd := vt.Must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	defer unix.Close(fd)
	vt.Check(unix.Bind(fd, &unix.SockaddrInet4{Addr: h.addr.As4()}))
	vt.Check(h.Listen(fd, 1))
	name := h.BoundName(fd)
	if got, err := h.table.Answer(Query{To: name}); err != nil || got != name || name.Addr() != h.addr {
		t.Errorf("%v leads to %v: %v", name, got, err)
	}
}

func TestClientsAreForwardedWhileHostsOpenAndClosePorts(t *testing.T) {
	const clients = 4
	table, _ := newTable(t)
	var all sync.WaitGroup
	defer all.Wait()
	for _, server := range []net.Addr{echoTCP(t), echoUDP(t)} {
		at := forwardTo(t, table, server)
		for i := range clients {
			all.Go(func() {
				c := vt.Must(net.Dial(server.Network(), at))
				defer c.Close()
				wantEcho(t, c)
			})
			all.Go(func() {
				hostListens(t, table.Host(netip.AddrFrom4([4]byte{127, 1, 0, byte(1 + i)})))
				table.Sweep()
			})
		}
	}
}

func TestAClientThatIsTurnedAwayIsExplained(t *testing.T) {
	table, causes := newTable(t)
	table.forwarding = make(chan struct{}, 1)
	at := forwardTo(t, table, echoUDP(t))
	first, second := vt.Must(net.Dial("udp", at)), vt.Must(net.Dial("udp", at))
	defer first.Close()
	defer second.Close()
	wantEcho(t, first)
	vt.Must(second.Write([]byte("one too many")))
	if cause := <-causes; !strings.Contains(cause, "turned away") {
		t.Error(cause)
	}
	wantEcho(t, first)
}
