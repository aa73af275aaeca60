//go:build linux

package ports

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/supervisor"
)

func (h *Host) bind(s socket, name netip.AddrPort) error {
	t, addr := h.table, name.Addr()
	if s.fd == noCopy || s.local().Port() != 0 || !isPlainUnicast(addr) || s.has(unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX) {
		return supervisor.ErrProceed
	}
	if addr != h.addr && t.locate(addr) != NoHost {
		return unix.EADDRNOTAVAIL
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.udp {
		defer t.letGo(s.inode)
	}
	if name.Port() == 0 {
		return h.bindAnyPort(s, name)
	}

	wanted := &binding{host: h, udp: s.udp, name: name, dual: s.v6 && addr.Is6() && s.takesIPv4()}
	wanted.readOptions(s)
	key := wanted.key()
	t.refresh(key)
	if slices.ContainsFunc(t.bindings(key), wanted.conflicts) {
		return unix.EADDRINUSE
	}
	defer t.updateForwarders(key)
	if err := h.place(s, wanted); err != nil {
		return err
	}
	if b := h.add(s, name); !s.udp {
		t.lastUser[b.actual] = h
	}
	return nil
}

// isPlainUnicast is false for the addresses that we leave to the kernel.
func isPlainUnicast(a netip.Addr) bool {
	return a.IsUnspecified() || a.IsLoopback() || a.IsGlobalUnicast()
}

// bindAnyPort leaves a wildcard as it is, so that such a socket can still talk to other machines.
func (h *Host) bindAnyPort(s socket, name netip.AddrPort) error {
	if err := s.bind(name); err != nil {
		return err
	}
	if s.local().Port() != 0 { // not so with IP_BIND_ADDRESS_NO_PORT
		h.adopt(s)
	}
	return nil
}

// adopt records a socket whose address the kernel chose.
func (h *Host) adopt(s socket) *binding {
	b := h.add(s, s.local())
	if b.name.Addr().IsUnspecified() {
		h.ignoreOtherHosts(s)
	}
	return b
}

// conflicts applies Linux's rule for two sockets on one port, within a host.
func (b *binding) conflicts(older *binding) bool {
	shared := b.reusePort && older.reusePort || b.reuseAddr && older.reuseAddr && !older.listening
	return b != older && b.host == older.host && !shared && overlap(b.name.Addr(), b.dual, older.name.Addr(), older.dual)
}

func overlap(a netip.Addr, aDual bool, b netip.Addr, bDual bool) bool {
	return covers(a, aDual, b) || covers(b, bDual, a)
}

// place binds a socket to the best real address that is free.
func (h *Host) place(s socket, wanted *binding) error {
	t, key := h.table, wanted.key()
	// Sockets that share a name, as with SO_REUSEPORT, must share the real address too.
	for _, b := range t.bindings(key) {
		if b.host == h && b.name == wanted.name && b.dual == wanted.dual {
			return s.bind(b.actual)
		}
	}
	best := wanted.name
	if best.Addr().IsUnspecified() && wanted.covers(h.addr) {
		best = netip.AddrPortFrom(h.addr, key.number)
	}
	if best.Addr() != h.addr {
		t.closeForwarders(key) // they may be in the way
	}
	err := h.bindAlone(s, best, wanted)
	if errors.Is(err, unix.EADDRINUSE) {
		if !s.udp && t.lastUser[best] == h && !t.strangerListens(key) {
			return err // the host's own old connections have the port, as they would on Linux
		}
	} else if !errors.Is(err, errOtherHost) {
		return err
	}
	if best.Addr().Is4() && h.bindAlone(s, netip.AddrPortFrom(spareAddress(), key.number), wanted) == nil {
		return nil
	}
	return s.bind(netip.AddrPortFrom(best.Addr(), 0))
}

var errOtherHost = errors.New("another host has the address")

// bindAlone binds a socket unless the address belongs to someone other than the host. The kernel
// would let SO_REUSEADDR or SO_REUSEPORT share it with them.
func (h *Host) bindAlone(s socket, actual netip.AddrPort, wanted *binding) error {
	shared := false
	for _, b := range h.table.bindings(wanted.key()) {
		if b.actual.Port() == actual.Port() && overlap(actual.Addr(), false, b.actual.Addr(), b.dual) {
			if shared = true; b.host != h {
				return errOtherHost
			}
		}
	}
	if !shared && (wanted.reusePort || wanted.reuseAddr && s.udp) {
		if err := tryAddress(s, actual); err != nil {
			return err
		}
	}
	return s.bind(actual)
}

// tryAddress reports whether a socket like s, which shared with nobody, could have an address.
func tryAddress(s socket, actual netip.AddrPort) error {
	trial, err := newSocket(s.udp, actual.Addr().Is6())
	if err != nil {
		return err
	}
	defer trial.close()
	if trial.v6 {
		trial.set(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1)
	}
	if !s.udp {
		trial.set(unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) // old connections do not count
	}
	return trial.bind(actual)
}

// spareAddress returns one of four million loopback addresses, far from those that hosts get.
func spareAddress() netip.Addr {
	n := rand.Uint32()
	return netip.AddrFrom4([4]byte{127, 128 | byte(n>>16)&63, byte(n >> 8), byte(n)})
}

// strangerListens reports whether a TCP port has a listener that is not in the table.
func (t *Table) strangerListens(key portKey) bool {
	const addressField, stateField, inodeField, listening = 1, 3, 9, "0A"
	t.closeForwarders(key)
	ours := map[string]bool{}
	for inode := range t.byInode {
		ours[fmt.Sprint(inode)] = true
	}
	suffix := fmt.Sprintf(":%04X", key.number)
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(path) // a machine may have no IPv6
		for line := range strings.Lines(string(text)) {
			f := strings.Fields(line)
			if len(f) > inodeField && f[stateField] == listening && strings.HasSuffix(f[addressField], suffix) && !ours[f[inodeField]] {
				return true
			}
		}
	}
	return false
}

// Listen is listen(2) for our copy of a TCP socket of the host.
func (h *Host) Listen(fd, backlog int) error {
	s, _ := socketAt(fmt.Sprintf("/proc/self/fd/%d", fd))
	s.fd = fd
	return h.listen(s, backlog)
}

func (h *Host) listen(s socket, backlog int) error {
	t := h.table
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.byInode[s.inode]
	if b != nil && !b.listening {
		if s.fd != noCopy {
			b.readOptions(s)
		}
		if len(t.bindings(b.key())) > 1 {
			t.refresh(b.key())
		}
		if slices.ContainsFunc(t.bindings(b.key()), b.conflicts) {
			return unix.EADDRINUSE
		}
	}
	outcome := supervisor.ErrProceed
	if s.fd != noCopy {
		if outcome = unix.Listen(s.fd, backlog); outcome != nil {
			return outcome
		}
		if b == nil || b.actual != s.local() { // the kernel has just chosen its port
			b = h.adopt(s)
		}
	}
	if b != nil {
		b.listening = true
		t.updateForwarders(b.key())
	}
	t.letGo(s.inode)
	return outcome
}
