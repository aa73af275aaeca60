package description

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// Prune drops what refers to hosts, guests and ports that are gone, and returns the names that
// it dropped. It leaves guests, tenants and storage alone, for the checks to refuse.
func (d *Draft) Prune() (gone []string) {
	d.Reindex()
	p := pruner{d.Index, map[string]bool{}}
	d.Partitions, d.QoS = p.partitions(d.Partitions), p.qos(d.QoS)
	for i := range d.Overrides {
		o := &d.Overrides[i]
		o.Partitions, o.QoS = p.partitions(o.Partitions), p.qos(o.QoS)
	}
	for i := range d.Tenants {
		d.Tenants[i].Others = p.exceptions(d.Tenants[i].Others)
	}
	d.PoweredOff, d.Drained = p.names(d.PoweredOff), p.names(d.Drained)
	lostManager := func(m plan.Manager) bool { return m.At != "" && p.isGone(m.At) }
	d.Managers, d.Run.Stopped = without(d.Managers, lostManager), without(d.Run.Stopped, lostManager)
	d.VNICs = without(d.VNICs, func(v plan.VNIC) bool { return p.isGone(v.Host) })
	d.Addresses = withoutKeys[netip.Addr](d.Addresses, func(name string) bool { return !d.Index.IsHost(name) })
	d.Aliases = withoutKeys[[]ib.GUID](d.Aliases, p.isGone)
	for i := range d.Run.Faults {
		d.Run.Faults[i].At = p.names(d.Run.Faults[i].At)
	}
	d.Run.Faults = without(d.Run.Faults, func(f Fault) bool { return len(f.At) == 0 })
	d.Run.Mirrors = without(d.Run.Mirrors, func(m Mirror) bool {
		to, err := d.Index.Ports(m.To)
		if err != nil {
			return true
		}
		peer, cabled := d.Index.Peer(to[0])
		return !cabled || d.Fabric.PortName(peer) != m.Analyser
	})
	return slices.Sorted(maps.Keys(p.gone))
}

// without returns a list less some items, or nil if none is left. It does not change the list.
func without[T any](list []T, drop func(T) bool) (kept []T) {
	for _, item := range list {
		if !drop(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// withoutKeys is like without, for a map.
func withoutKeys[V any](m map[string]V, drop func(string) bool) (kept map[string]V) {
	for key, value := range m {
		if !drop(key) {
			put(&kept, key, value)
		}
	}
	return kept
}

type pruner struct {
	index *plan.Index
	gone  map[string]bool
}

func (p pruner) isGone(name string) bool {
	if _, err := p.index.Select([]string{name}); err != nil {
		p.gone[name] = true
	}
	return p.gone[name]
}

// names keeps a range as it is, unless one of its names is gone.
func (p pruner) names(patterns []string) (kept []string) {
	for _, pattern := range patterns {
		if _, err := p.index.Select([]string{pattern}); err == nil {
			kept = append(kept, pattern)
		} else {
			kept = append(kept, without(plan.ExpandAll([]string{pattern}), p.isGone)...)
		}
	}
	return kept
}

func (p pruner) exceptions(except map[string]plan.Membership) map[string]plan.Membership {
	return withoutKeys(except, p.isGone)
}

func (p pruner) partitions(list []plan.Partition) (kept []plan.Partition) {
	for _, q := range list {
		q.Full, q.Limited, q.Both, q.Except = p.names(q.Full), p.names(q.Limited), p.names(q.Both), p.exceptions(q.Except)
		kept = append(kept, q)
	}
	return kept
}

// qos drops a rule that has lost all its sources or all its destinations, since it would otherwise match every path.
func (p pruner) qos(q plan.QoS) plan.QoS {
	given := q.Rules
	q.Rules = nil
	for _, r := range given {
		sources, destinations := p.names(r.Sources), p.names(r.Destinations)
		if (len(sources) > 0) == (len(r.Sources) > 0) && (len(destinations) > 0) == (len(r.Destinations) > 0) {
			r.Sources, r.Destinations = sources, destinations
			q.Rules = append(q.Rules, r)
		}
	}
	return q
}
