//go:build linux

package isolate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"sync"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/ulp/ipoib"
	"github.com/softib/softib/internal/ulp/netqp"
	"github.com/softib/softib/topology"
)

// eagerHosts is the size of the largest fabric whose hosts all start with it. In a larger
// one, a host starts with its first program, or when another asks for its address.
const eagerHosts = 16

var errClosed = errors.New("the fabric is closing")

// Config describes a System.
type Config struct {
	Directory  *host.Directory
	Supervisor *supervisor.Supervisor
	Log        *slog.Logger
	// Here reports whether an adapter is in this process, as it may not be in a fabric of parts.
	Here func(adapter int) bool
	// Part numbers this process among the parts, so that no two choose the same Ethernet address.
	Part int
	// WakeElsewhere has another part start the network of one of its hosts.
	WakeElsewhere func(host string)
}

// A System is the networks of all the hosts of one fabric.
type System struct {
	Config
	fabric *fabric.Fabric
	// tasks runs what all stacks receive, and all writes to interfaces.
	tasks deferred.Queue
	// partitions are those that have IPoIB.
	partitions []partition
	// lan is nil if the fabric has no gateway.
	lan *lan
	// positions has the place of each host of the fabric file among those, by its first adapter.
	positions map[int]int

	// sleeping has the addresses of this part's hosts that have not started, and elsewhere those
	// of the hosts in other parts. Both belong to the fabric's lock.
	sleeping, elsewhere map[netip.Addr]string

	mu       sync.Mutex
	closed   bool
	running  map[string]*Host
	stations map[string]*Station
	vnics    []*vnic
	macs     uint64
	// vlans has the key of each VLAN that is not in the default partition.
	vlans map[uint16]wire.PKey
}

type partition struct {
	topology.Partition
	// number is 0 for the default partition, and counts the others from 1.
	number int
}

func (p partition) pkey() wire.PKey { return p.PKey | fullMember }

// fullMember is the membership bit of a P_Key.
const fullMember = 0x8000

// Start starts the system. The subnet should be up.
func Start(c Config) (*System, error) {
	f := c.Directory.Fabric
	s := &System{
		Config: c, fabric: f,
		sleeping: map[netip.Addr]string{}, elsewhere: map[netip.Addr]string{}, running: map[string]*Host{},
		stations: map[string]*Station{}, positions: map[int]int{}, vlans: map[uint16]wire.PKey{}, macs: uint64(c.Part) * macsPerPart,
	}
	for i, h := range f.Topology.Hosts() {
		s.positions[h.Adapters[0]] = i
	}
	others := 0
	for _, p := range f.Topology.Policy().Partitions {
		if p.VLAN != 0 {
			s.vlans[p.VLAN] = p.PKey
		}
		if p.IPoIB && p.PKey == topology.DefaultPKey {
			s.partitions = append(s.partitions, partition{p, 0})
		} else if p.IPoIB {
			others++
			s.partitions = append(s.partitions, partition{p, others})
		}
	}
	if len(s.partitions) == 0 {
		c.Log.Warn(`no partition has "ipoib: true", so ib0 will have no link`)
	}
	f.Do(func() {
		for _, h := range f.Hosts() {
			s.expect(h)
		}
		f.OnAdd = append(f.OnAdd, s.expect)
	})
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *System) start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The first host starts in any case, to show now whether hosts can be isolated.
	hosts := slices.DeleteFunc(slices.Clone(s.fabric.Hosts()), func(h topology.Host) bool { return !s.Here(h.Adapters[0]) })
	for i, h := range hosts {
		if i > 0 && len(hosts) > eagerHosts {
			break
		}
		if _, err := s.host(h.Name); err != nil {
			return err
		}
	}
	if here, err := s.hasGateways(); !here {
		return err
	}
	return s.startLAN()
}

// feed returns the function by which a device gives its packets to input, which needs a stack's lock.
func feed(stack *netqp.Stack, input func(*netqp.Packet)) func([]*netqp.Packet) {
	return func(packets []*netqp.Packet) {
		stack.Do(func() {
			for _, p := range packets {
				input(p)
			}
		})
	}
}

// deliverTo returns the function that gives a packet to a device of a machine. It needs the stack's lock.
func deliverTo(stack *netqp.Stack, machine string, device *netdev.Device) func(*netqp.Packet) {
	cause := fmt.Sprintf("a packet for %s was dropped, because %d were already waiting for that interface", device.Name, netqp.MaxWaiting)
	return func(p *netqp.Packet) {
		if !device.Deliver(p) {
			stack.Discard(p, why.Place{Node: machine, Host: machine}, cause)
		}
	}
}

// await waits until done, which is called with the fabric's lock, or for as long as it has patience.
func (s *System) await(signal *fabric.Signal, patience clock.Time, done func() bool) {
	f := s.fabric
	f.Enter()
	defer f.Leave()
	deadline := f.Clock.Now().Add(patience)
	for !done() && f.Wait(context.Background(), signal, deadline) == nil {
		continue
	}
}

// number returns what a host's addresses in the partitions are made from. It is the same in
// every part of the fabric, and stays the same as other hosts come and go.
func (s *System) number(h topology.Host) int {
	if position, inFile := s.positions[h.Adapters[0]]; inFile {
		return position
	}
	return len(s.fabric.Nodes) + fabric.AddedNumber(h.Address)
}

// expect notes the addresses that a host will have. It is called with the lock.
func (s *System) expect(h topology.Host) {
	here, hosts := s.Here(h.Adapters[0]), s.sleeping
	if !here {
		hosts = s.elsewhere
	}
	note := func(address netip.Prefix, pkey wire.PKey) {
		if hosts[address.Addr()] = h.Name; !here {
			s.Directory.AddAddress(h.Name, address, cma.Neighbour{PKey: pkey}) // we shall not see it start
		}
	}
	for _, adapter := range h.Adapters {
		hosts[ipoib.LinkLocal(s.fabric.Adapter(adapter).Ports[1].GUID(0))] = h.Name
	}
	s.Directory.SetAddress(h.Name, mainAddress(h.Address))
	note(netip.PrefixFrom(mainAddress(h.Address), mainBits), 0)
	for _, p := range s.partitions {
		if address := childAddress(p.number, s.number(h)); p.number > 0 && address.IsValid() {
			note(address, p.pkey())
		}
	}
}

// position returns a host's place in hosts, or -1.
func position(hosts []topology.Host, name string) int {
	return slices.IndexFunc(hosts, func(h topology.Host) bool { return h.Name == name })
}

// wake starts the host that is to have an address. It is called without the fabric's lock.
func (s *System) wake(address netip.Addr) {
	s.fabric.Enter()
	defer s.fabric.Leave()
	if name, ok := s.elsewhere[address]; ok {
		go s.WakeElsewhere(name)
	}
	name, ok := s.sleeping[address]
	if !ok {
		return
	}
	delete(s.sleeping, address)
	go func() {
		if _, err := s.Host(name); err != nil && !errors.Is(err, errClosed) {
			s.Log.Warn("a host's network did not start", "error", err)
		}
	}()
}

// Host returns a host's network, which it starts if need be.
func (s *System) Host(name string) (*Host, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.host(name)
}

func (s *System) host(name string) (*Host, error) {
	hosts := s.fabric.Hosts()
	at, old := position(hosts, name), s.running[name]
	switch {
	case s.closed:
		return nil, errClosed
	case at < 0:
		return nil, fmt.Errorf("there is no host %q; \"softib hosts\" lists the hosts", name)
	case !s.Here(hosts[at].Adapters[0]):
		return nil, fmt.Errorf("%s is in another part of the fabric: give this command on that part's machine", name)
	case old != nil && old.Address == hosts[at].Address:
		return old, nil
	case old != nil: // of a host that was removed, and whose name is in use again
		old.close()
		delete(s.running, name)
	}
	h, err := s.startHost(hosts[at], s.number(hosts[at]))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s.running[name] = h
	return h, nil
}

// Close ends all the networks.
func (s *System) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	var closing sync.WaitGroup
	for _, h := range s.running {
		closing.Go(h.close) // the kernel takes its time over each interface
	}
	closing.Go(s.closeVNICs)
	if s.lan != nil {
		closing.Go(s.lan.close)
	}
	closing.Wait()
	var err error
	for _, station := range s.stations {
		err = errors.Join(err, station.ns.Close())
	}
	return err
}
