//go:build linux

package ports

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// How often we look for closed sockets. It is urgent while a forwarder or a retained copy keeps
// a port taken that its program may have given up.
const (
	urgentSweep  = 100 * time.Millisecond
	routineSweep = 5 * time.Second
)

// A Table has the ports of all the hosts in this process.
type Table struct {
	fabric Fabric
	// open is an epoll set that we never wait on. Linux does not tell us when a program closes a
	// socket, and a copy of our own would keep it open. But an epoll set lists a socket without
	// keeping it open, and drops it at its last close, in whichever process that happens.
	open int
	// life ends at Close, and with it all forwarded connections.
	life context.Context
	end  context.CancelFunc
	// forwarding has one element for each forwarded connection or flow of datagrams.
	forwarding chan struct{}

	mu      sync.Mutex
	ports   map[portKey]*port
	byInode map[uint64]*binding
	// lastUser is the host that last bound each real TCP address with a port of its choice.
	lastUser  map[netip.AddrPort]*Host
	detours   detours
	retained  map[uint64]retained
	machine   machineAddresses
	groups    []netip.Addr // the multicast groups that programs have joined
	timer     *time.Timer
	nextSweep time.Time // zero if none is due
}

// A Host is one host's view of a Table.
type Host struct {
	table *Table
	addr  netip.Addr
}

// A portKey is a port as programs know it.
type portKey struct {
	udp    bool
	number uint16
}

// A port has the sockets of all hosts that have one port number.
type port struct {
	bindings []*binding
	// forwarders has an entry for each of the machine's addresses at which one is needed. It is
	// nil if the address is taken, as by a server of the machine's own.
	forwarders map[netip.Addr]*forwarder
}

// A binding is a socket that has a port.
type binding struct {
	host *Host
	udp  bool
	// name is what the program asked for, and actual is the real address.
	name, actual netip.AddrPort
	// dual says that the name [::] stands for IPv4 addresses too.
	dual                 bool
	reuseAddr, reusePort bool
	listening            bool
	since                time.Time
	// client marks a connected UDP socket whose port the kernel chose.
	client bool
	// remote, if set, lets hosts on other machines reach the socket.
	remote *forwarder
}

// New returns an empty table.
func New(f Fabric) (*Table, error) {
	open, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	ourNetwork()
	t := &Table{
		fabric: f, open: open, forwarding: make(chan struct{}, maxForwarded()),
		ports: map[portKey]*port{}, byInode: map[uint64]*binding{},
		lastUser: map[netip.AddrPort]*Host{}, retained: map[uint64]retained{},
	}
	t.life, t.end = context.WithCancel(context.Background())
	t.timer = time.AfterFunc(routineSweep, t.Sweep)
	return t, nil
}

// Host returns the view of the host that has a loopback address. It is called once for each.
func (t *Table) Host(addr netip.Addr) *Host { return &Host{t, addr} }

// Close ends all forwarding. The hosts' programs have ended.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end()
	t.timer.Stop()
	for inode := range t.byInode {
		t.remove(inode)
	}
	for key := range t.ports {
		t.updateForwarders(key)
	}
	for inode := range t.retained {
		t.letGo(inode)
	}
	unix.Close(t.open)
	t.open = -1
}

func (b *binding) key() portKey { return portKey{b.udp, b.name.Port()} }

// covers reports whether the socket's name stands for addr.
func (b *binding) covers(addr netip.Addr) bool { return covers(b.name.Addr(), b.dual, addr) }

func covers(name netip.Addr, dual bool, addr netip.Addr) bool {
	return name == addr || name.IsUnspecified() && (dual || name.Is4() == addr.Is4())
}

// serves reports whether the socket takes what is sent to addr at its port.
func (b *binding) serves(addr netip.Addr) bool { return (b.udp || b.listening) && b.covers(addr) }

// moved reports whether the kernel has the socket somewhere other than at its name.
func (b *binding) moved() bool { return b.actual != b.name }

func (t *Table) bindings(key portKey) []*binding {
	if p := t.ports[key]; p != nil {
		return p.bindings
	}
	return nil
}

// add records a socket that has just got its real address. A name with port 0 takes the real port.
func (h *Host) add(s socket, name netip.AddrPort) *binding {
	t := h.table
	b := &binding{host: h, udp: s.udp, name: name, actual: s.local(), since: time.Now(), dual: s.v6 && name.Addr().Is6() && s.takesIPv4()}
	if name.Port() == 0 {
		b.name = netip.AddrPortFrom(name.Addr(), b.actual.Port())
	}
	b.readOptions(s)
	t.remove(s.inode)
	// This fails if the set has the socket already. If it is full, the next sweep forgets the socket.
	_ = unix.EpollCtl(t.open, unix.EPOLL_CTL_ADD, s.fd, &unix.EpollEvent{Events: unix.EPOLLONESHOT})
	if t.ports[b.key()] == nil {
		t.ports[b.key()] = &port{}
	}
	p := t.ports[b.key()]
	p.bindings, t.byInode[s.inode] = append(p.bindings, b), b
	t.sweepWithin(routineSweep)
	return b
}

func (b *binding) readOptions(s socket) {
	b.reuseAddr, b.reusePort = s.has(unix.SOL_SOCKET, unix.SO_REUSEADDR), s.has(unix.SOL_SOCKET, unix.SO_REUSEPORT)
}

// remove forgets a socket. The port's forwarders stay until updateForwarders.
func (t *Table) remove(inode uint64) {
	if b := t.byInode[inode]; b != nil {
		p := t.ports[b.key()]
		p.bindings = slices.DeleteFunc(p.bindings, func(other *binding) bool { return other == b })
		b.remote.close()
		delete(t.byInode, inode)
	}
}

// Sweep forgets the sockets that have been closed, and frees their ports on the machine's
// addresses. That happens by itself a little later, so it is for when a program has just ended.
func (t *Table) Sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.nextSweep = time.Time{}
	t.forgetClosed()
	for key := range t.ports {
		t.updateForwarders(key)
	}
	if len(t.retained) > 0 {
		t.sweepWithin(urgentSweep)
	} else if len(t.ports) > 0 {
		t.sweepWithin(routineSweep)
	}
}

func (t *Table) sweepWithin(d time.Duration) {
	if due := time.Now().Add(d); t.nextSweep.IsZero() || due.Before(t.nextSweep) {
		t.nextSweep = due
		t.timer.Reset(d)
	}
}

// refresh brings what we know of a port up to date.
func (t *Table) refresh(key portKey) {
	if len(t.bindings(key)) > 0 {
		t.forgetClosed()
		t.updateForwarders(key)
	}
}

func (t *Table) forgetClosed() {
	t.letGoOfClosed()
	if len(t.byInode) == 0 {
		return
	}
	listing, err := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", t.open))
	if err != nil {
		return // we are out of descriptors, and will look again
	}
	open := make(map[uint64]bool, len(t.byInode))
	for word := range strings.FieldsSeq(string(listing)) {
		if digits, ok := strings.CutPrefix(word, "ino:"); ok {
			inode, _ := strconv.ParseUint(digits, 16, 64) // the set's own inode has no digits here
			open[inode] = true
		}
	}
	for inode := range t.byInode {
		if !open[inode] {
			t.remove(inode)
		}
	}
}
