package policy

import (
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// QoS says how lanes share links, and which traffic gets which service level.
type QoS struct {
	// Each class of port has its own tables.
	Adapters, Switches, SwitchPort0, Routers Lanes
	// FoldWeights moves the arbitration entries of lanes that a link lacks onto those that it has.
	FoldWeights bool
	// The first rule that matches a path decides.
	Rules []Rule
}

// Lanes are the tables of a class of port. One that is nil is left as the port has it.
type Lanes struct {
	SLToVL    *mad.SLToVLTable
	High, Low []mad.VLWeight
	HighLimit *uint8
	// Max limits the number of data lanes, unless it is 0.
	Max int
}

// For returns the tables of a port.
func (q *QoS) For(kind mad.NodeType, port uint8) *Lanes {
	switch {
	case kind == mad.NodeRouter:
		return &q.Routers
	case kind != mad.NodeSwitch:
		return &q.Adapters
	case port == 0:
		return &q.SwitchPort0
	}
	return &q.Switches
}

// A Rule gives terms to the paths that meet all of its conditions. One that is empty or nil is no condition.
type Rule struct {
	PKeys, ServiceIDs, Classes topology.Ranges
	Sources, Destinations      *topology.PortSet
	// AskedPKeys match only a query that names its key.
	AskedPKeys topology.Ranges

	SL wire.SL
	// MTU and Rate limit the path, unless they are 0.
	MTU  wire.MTU
	Rate mad.RateCode
}

// A Flow is a path that was asked for.
type Flow struct {
	From, To Member
	PKey     wire.PKey
	// AskedPKey, ServiceID and Class are nil if the query did not give them.
	AskedPKey, ServiceID, Class *uint64
}

// Match returns the rule for a flow, or nil.
func (q *QoS) Match(f *Flow) *Rule {
	meets := func(ranges topology.Ranges, v *uint64) bool {
		return len(ranges) == 0 || v != nil && ranges.Contains(*v)
	}
	has := func(set *topology.PortSet, m Member) bool {
		return set == nil || set.Has(m.GUID, topology.Kind(m.Type), m.Self)
	}
	pkey := uint64(f.PKey.Base())
	for i := range q.Rules {
		r := &q.Rules[i]
		if meets(r.PKeys, &pkey) && meets(r.AskedPKeys, f.AskedPKey) && meets(r.ServiceIDs, f.ServiceID) && meets(r.Classes, f.Class) &&
			has(r.Sources, f.From) && has(r.Destinations, f.To) {
			return r
		}
	}
	return nil
}

// Fit returns a table in which the lanes that a port lacks are folded onto those that it has.
func Fit(table mad.SLToVLTable, lanes int) mad.SLToVLTable {
	for sl, vl := range table {
		if vl != wire.VL15 {
			table[sl] = vl % wire.VL(max(lanes, 1))
		}
	}
	return table
}

// FitWeights returns an arbitration table without the lanes that a port lacks.
func (q *QoS) FitWeights(table []mad.VLWeight, lanes int) (fitted []mad.VLWeight) {
	for _, w := range table {
		if q.FoldWeights || int(w.VL) < lanes {
			w.VL %= wire.VL(max(lanes, 1))
			fitted = append(fitted, w)
		}
	}
	return fitted
}

// Replacing returns q with the default in place of each table that old set and q does not.
// Without that, ports would keep the old table.
func (q QoS) Replacing(old QoS) QoS {
	q.Adapters.undo(old.Adapters)
	q.Switches.undo(old.Switches)
	q.SwitchPort0.undo(old.SwitchPort0)
	q.Routers.undo(old.Routers)
	return q
}

func (l *Lanes) undo(old Lanes) {
	if l.SLToVL == nil && old.SLToVL != nil {
		l.SLToVL = &mad.SLToVLTable{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 7}
	}
	if l.High == nil && old.High != nil {
		l.High = []mad.VLWeight{}
	}
	if l.Low == nil && old.Low != nil {
		const equalWeight = 64
		for vl := range wire.VL15 {
			l.Low = append(l.Low, mad.VLWeight{VL: vl, Weight: equalWeight})
		}
	}
	if l.HighLimit == nil && old.HighLimit != nil {
		l.HighLimit = new(uint8)
	}
}
