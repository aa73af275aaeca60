package policy

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/topology"
)

// FromTopology returns the policy that a fabric's sections give to one of its subnets.
// It reads the file of routes, if they name one.
func FromTopology(f *topology.Fabric, x *topology.Index, given topology.Policy) (Policy, error) {
	p := Default()
	p.Prefix, p.LMC = cmp.Or(uint64(given.Prefix), p.Prefix), given.LMC
	p.Limit, p.SweepEvery = Limit{MTU: wire.MTUOf(given.MTU), Lanes: given.Lanes}, clock.FromDuration(given.Sweep)
	if given.Timeout != nil {
		p.SubnetTimeout = *given.Timeout
	}
	p.Lifetimes = Lifetimes{
		Switch: given.SwitchLifetime, Core: Queue{given.HOQLifetime, given.VLStalls}, Leaf: Queue{given.LeafHOQLifetime, given.LeafVLStalls},
	}
	keys := given.Keys
	p.MKey = Key{Value: uint64(keys.MKey), Protection: keys.Protection, Lease: uint16(keys.Lease.Seconds())}
	p.BKey = Key{Value: uint64(keys.BKey), Protection: keys.Protection, Lease: p.MKey.Lease}
	p.SMKey, p.SAKey = cmp.Or(uint64(keys.SMKey), p.SMKey), cmp.Or(uint64(keys.SAKey), p.SAKey)
	for _, partition := range given.Partitions {
		converted, err := PartitionFromTopology(x, partition)
		if err != nil {
			return p, err
		}
		p.Partitions = append(p.Partitions, converted)
	}
	if err := p.readQoS(x, given.QoS); err != nil {
		return p, err
	}
	if err := p.readAliases(f, x); err != nil {
		return p, err
	}
	return p, p.readRouting(f, x, given.Routing)
}

func (p *Policy) readRouting(f *topology.Fabric, x *topology.Index, given topology.Routing) (err error) {
	r := &p.Routing
	if r.Engine, err = routing.ParseEngine(given.Engine); err != nil {
		return err
	}
	r.AllowLoops, r.Adaptive = given.AllowCreditLoops, given.Adaptive
	roots, err := x.NodeGUIDs(given.Roots)
	r.Roots = roots
	if err != nil || given.File == "" {
		return err
	}
	data, err := textfile.Read(given.File)
	if err != nil {
		return fmt.Errorf("the file of routes: %w", err)
	}
	if r.File, err = routing.ParseDump(given.File, data); given.Engine == "" {
		r.Engine = routing.File
	}
	// The routes are to the LIDs that the real cluster had.
	p.LIDs = map[wire.GUID]wire.LID{}
	for i := range f.Nodes {
		for port, lid := range f.Nodes[i].LIDs {
			if lid != 0 {
				p.LIDs[f.Nodes[i].PortGUID(port)] = wire.LID(lid)
			}
		}
	}
	return err
}

func (p *Policy) readAliases(f *topology.Fabric, x *topology.Index) error {
	p.Aliases = map[wire.GUID][]wire.GUID{}
	for spec, aliases := range f.Aliases {
		e, err := x.AnyEndPort(spec)
		if err != nil {
			return err
		}
		port := f.Nodes[e.Node].PortGUID(e.Port)
		p.Aliases[port] = append(p.Aliases[port], aliases...)
	}
	return nil
}

// PartitionFromTopology turns the names in a partition into GUIDs.
func PartitionFromTopology(x *topology.Index, given topology.Partition) (Partition, error) {
	p := Partition{Name: given.Name, PKey: given.PKey.Base(), First: given.Index0, SL: wire.SL(given.SL)}
	for place, names := range [...][]string{Limited: given.Limited, Full: given.Full, Both: given.Both} {
		set, err := x.Select(names)
		if err != nil {
			return p, err
		}
		p.admit(set, Membership(place))
	}
	for _, name := range slices.Sorted(maps.Keys(given.Except)) {
		set, err := x.Select([]string{name})
		if err != nil {
			return p, err
		}
		if p.Exceptions == nil {
			p.Exceptions = map[wire.GUID]Membership{}
		}
		for guid := range set.GUIDs {
			p.Exceptions[guid] = MembershipOf(given.Except[name])
		}
	}
	if given.IPoIB {
		p.Groups = append(p.Groups, p.group(mad.BroadcastMGID(p.PKey, cmp.Or(given.Scope, mad.ScopeLinkLocal)), given.GroupSettings))
	}
	for _, g := range given.Groups {
		p.Groups = append(p.Groups, p.group(g.MGID.As16(), g.GroupSettings))
	}
	return p, nil
}

var membershipNames = [...]topology.Membership{Outside: topology.NoMember, Limited: topology.Limited, Full: topology.Full, Both: topology.Both}

// MembershipOf returns the membership that a word of a fabric file stands for.
func MembershipOf(name topology.Membership) Membership {
	return Membership(max(slices.Index(membershipNames[:], name), 0))
}

// Name returns the word for a membership in a fabric file.
func (m Membership) Name() topology.Membership { return membershipNames[min(m, Both)] }

func (p *Partition) admit(set topology.PortSet, place Membership) {
	if p.Ports == nil && len(set.GUIDs) > 0 {
		p.Ports = map[wire.GUID]Membership{}
	}
	for guid := range set.GUIDs {
		p.Ports[guid] = place
	}
	for _, r := range set.Ranges {
		p.Ranges = append(p.Ranges, Range{wire.GUID(r.First), wire.GUID(r.Last), place})
	}
	for _, kind := range set.Kinds {
		*p.class(mad.NodeType(kind)) = place
	}
	if set.Self {
		p.Self = place
	}
}

// group fills in the scope of a name, and for an IP group its P_Key and Q_Key (RFC 4391, section 4).
func (p *Partition) group(mgid wire.GID, s topology.GroupSettings) Group {
	const ipv4, ipv6 = 0x401B, 0x601B
	g := Group{QKey: uint32(s.QKey), MTU: wire.MTUOf(s.MTU), Rate: mad.RateCode(s.Rate), SL: wire.SL(s.SL), TClass: s.TrafficClass, FlowLabel: s.FlowLabel}
	mgid[1] = mgid[1]&0xF0 | cmp.Or(s.Scope, mgid[1]&0xF, mad.ScopeLinkLocal)
	if signature := binary.BigEndian.Uint16(mgid[2:]); signature == ipv4 || signature == ipv6 {
		binary.BigEndian.PutUint16(mgid[4:], uint16(p.PKey|^DefaultPartition))
		g.QKey = cmp.Or(g.QKey, BroadcastQKey)
	}
	g.MGID = mgid
	return g
}

func (p *Policy) readQoS(x *topology.Index, given topology.QoS) error {
	p.QoS = QoS{
		Adapters: lanesOf(given.TablesFor(topology.Adapter, 1)), Routers: lanesOf(given.TablesFor(topology.Router, 1)),
		Switches: lanesOf(given.TablesFor(topology.Switch, 1)), SwitchPort0: lanesOf(given.TablesFor(topology.Switch, 0)),
		FoldWeights: given.FoldWeights,
	}
	for _, r := range given.Rules {
		var sets [2]*topology.PortSet
		for i, names := range [...][]string{r.Sources, r.Destinations} {
			set, err := x.Select(names)
			if err != nil {
				return err
			}
			if len(names) > 0 {
				sets[i] = &set
			}
		}
		p.QoS.Rules = append(p.QoS.Rules, Rule{
			PKeys: r.PKeys, AskedPKeys: r.AskedPKeys, ServiceIDs: r.Services, Classes: r.Classes, Sources: sets[0], Destinations: sets[1],
			SL: wire.SL(r.SL), MTU: wire.MTUOf(r.MTU), Rate: mad.RateCode(r.Rate),
		})
	}
	return nil
}

func lanesOf(t topology.Tables) Lanes {
	l := Lanes{Max: t.Lanes, HighLimit: t.HighLimit, High: weightsOf(t.High), Low: weightsOf(t.Low)}
	if t.SLToVL != nil {
		l.SLToVL = new(mad.SLToVLTable)
		for sl, vl := range t.SLToVL {
			l.SLToVL[sl] = wire.VL(vl)
		}
	}
	return l
}

func weightsOf(given []topology.Weight) []mad.VLWeight {
	if given == nil {
		return nil
	}
	weights := make([]mad.VLWeight, len(given))
	for i, w := range given {
		weights[i] = mad.VLWeight{VL: wire.VL(w.VL), Weight: w.Weight}
	}
	return weights
}

// SetRole takes what a manager's entry gives of its priority, and of staying.
func (p *Policy) SetRole(m topology.Manager) {
	if p.Stay = p.Stay || m.Stay; m.Priority != nil {
		p.Priority = *m.Priority
	}
}

// Given returns what a fabric says to the manager at a port, which need not be one of its own.
func Given(f *topology.Fabric, port wire.GUID) (given topology.Policy, role topology.Manager) {
	x := topology.NewIndex(f)
	here, err := x.EndPort(port.String())
	for _, m := range f.Managers {
		if at, _ := x.EndPort(m.At); m.At == "" || err == nil && at == here {
			role = m
		}
	}
	for i, s := range f.Subnets() {
		if err == nil && (slices.Contains(s.EndPorts, here) || slices.Contains(s.Switches, here.Node)) {
			return f.Policies()[i], role
		}
	}
	given = f.Policy()
	given.Partitions = x.WithTenants(given.Partitions)
	return given, role
}

// With returns a copy of the partition in which a set of ports has a new membership,
// whatever they had. Present lists the ports that are in the subnet now.
func (p Partition) With(set topology.PortSet, place Membership, present []Member) Partition {
	p.Ports, p.Ranges, p.Exceptions = maps.Clone(p.Ports), slices.Clone(p.Ranges), maps.Clone(p.Exceptions)
	p.admit(set, place)
	if p.Exceptions == nil {
		p.Exceptions = map[wire.GUID]Membership{}
	}
	// What else takes in a port that is absent is not known.
	for guid := range set.GUIDs {
		p.Exceptions[guid] = place
	}
	for _, m := range present {
		if !set.Has(m.GUID, topology.Kind(m.Type), m.Self) {
			continue
		}
		if delete(p.Exceptions, m.GUID); p.Membership(m) != place {
			p.Exceptions[m.GUID] = place
		}
	}
	return p
}
