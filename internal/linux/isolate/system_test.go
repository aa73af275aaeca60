//go:build linux

package isolate

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/ulp/netqp"
	vt "github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/topology"
)

// startSystem isolates the hosts of the default fabric. Except in CI, it skips the test if the machine does not allow that.
func startSystem(t *testing.T) *System {
	c := vt.Must(cluster.Start(t.Context(), topology.Default(), cluster.Options{}))
	t.Cleanup(func() { c.Close() })
	var s *System
	sup, err := supervisor.New(supervisor.Config{Dir: t.TempDir(), Networks: true})
	if err == nil {
		t.Cleanup(func() { vt.Check(sup.Close()) })
		s, err = Start(Config{Directory: c.Directory, Supervisor: sup, Log: slog.New(slog.DiscardHandler), Here: func(int) bool { return true }})
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	vt.Check(err)
	t.Cleanup(func() { vt.Check(s.Close()) })
	return s
}

// connect makes a TCP connection from one namespace to an address in another.
func connect(from, to *supervisor.Network, address netip.Addr) (client, server net.Conn) {
	socket := func(n *supervisor.Network) *os.File {
		return os.NewFile(uintptr(vt.Must(n.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))), "socket")
	}
	near, far := socket(from), socket(to)
	defer near.Close()
	defer far.Close()
	vt.Check(unix.Listen(int(far.Fd()), 1))
	listener := vt.Must(net.FileListener(far))
	defer listener.Close()
	at := &unix.SockaddrInet4{Addr: address.As4(), Port: listener.Addr().(*net.TCPAddr).Port}
	vt.Check(unix.SetNonblock(int(near.Fd()), true))
	if err := unix.Connect(int(near.Fd()), at); !errors.Is(err, unix.EINPROGRESS) {
		vt.Check(err)
	}
	server = vt.Must(listener.Accept())
	return vt.Must(net.FileConn(near)), server
}

func transfer(t *testing.T, client, server net.Conn) {
	defer server.Close()
	data := vt.Noise(1, 256<<10)
	go func() {
		defer client.Close()
		vt.Must(client.Write(data))
	}()
	if got, err := io.ReadAll(server); err != nil || !bytes.Equal(got, data) {
		t.Errorf("%v got %d bytes, or other ones: %v", server.LocalAddr(), len(got), err)
	}
}

func TestHostsExchangeDataWhileAGuestMoves(t *testing.T) {
	s := startSystem(t)
	hosts := Hosts(s.fabric.Hosts())
	network := func(host int) *supervisor.Network { return vt.Must(s.Host(hosts[host].Name)).Network() }
	var all sync.WaitGroup
	defer all.Wait()
	for i := range hosts {
		all.Go(func() {
			next := (i + 1) % len(hosts)
			client, server := connect(network(i), network(next), hosts[next].Address)
			transfer(t, client, server)
		})
	}
	guest := netip.MustParsePrefix("192.168.0.2/24")
	vt.Check(s.AddVNIC(VNIC{Host: hosts[0].Name, Name: "eth0", Address: netip.MustParsePrefix("192.168.0.1/24")}))
	vt.Check(s.AddVNIC(VNIC{Host: hosts[1].Name, Guest: "web", Name: "eth0", Address: guest}))
	client, server := connect(network(0), s.Station("web").Network(), guest.Addr())
	all.Go(func() { transfer(t, client, server) })
	vt.Check(s.MoveGuest("web", hosts[2].Name))
}

func TestLimitOfPacketsThatWaitForTheKernel(t *testing.T) {
	const extra = 3
	most := limitstest.Most("Received packets that wait for an interface's host", "4,096")
	s := startSystem(t)
	h := vt.Must(s.Host("node1"))
	device := vt.Must(h.ns.NewDevice(&s.tasks, "full0", netdev.Ethernet))
	defer device.Close()
	device.Hold()
	deliver := deliverTo(h.stack, h.Name, device)
	h.stack.Do(func() {
		for range most + extra {
			deliver(netqp.NewPacket(60))
		}
	})
	var events []why.Event
	s.fabric.Do(func() { events = s.fabric.Why.Events() })
	if !slices.ContainsFunc(events, func(e why.Event) bool {
		return e.Kind == why.Drop && e.Host == "node1" && e.Count == extra && strings.Contains(e.Cause, "full0")
	}) {
		t.Errorf("the causes are %#v", events)
	}
}
