package plan

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/ib"
)

// A ChangeKind says how two fabrics differ in one place.
type ChangeKind string

// The kinds of change, in the order that [Diff] lists them.
const (
	NodeMissing   ChangeKind = "node-missing"
	NodeReplaced  ChangeKind = "node-replaced" // the same name with another GUID
	NodeAdded     ChangeKind = "node-added"
	CableMissing  ChangeKind = "cable-missing"
	CableMoved    ChangeKind = "cable-moved"
	CableDegraded ChangeKind = "cable-degraded"
	CableUpgraded ChangeKind = "cable-upgraded"
	CableAdded    ChangeKind = "cable-added"
)

var changeOrder = []ChangeKind{NodeMissing, NodeReplaced, NodeAdded, CableMissing, CableMoved, CableDegraded, CableUpgraded, CableAdded}

// A Change is one difference between two fabrics.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// At is a node, or the end of a cable that stayed in place.
	At string `json:"at"`
	// Before and After are a node's GUID, or a cable's other end. They are empty where
	// there is none.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// RateBefore and RateAfter are those of a cable.
	RateBefore ib.Rate `json:"rate_before,omitzero"`
	RateAfter  ib.Rate `json:"rate_after,omitzero"`
}

// Diff lists what changed from one valid fabric to another. Nodes are matched by GUID,
// and then by name.
func Diff(before, after *Fabric) []Change {
	d := differ{before: before, after: after, index: NewIndex(after), matched: make([]bool, len(after.Links))}
	d.matchNodes()
	var lost []Link
	for _, l := range before.Links {
		if !d.compare(l) {
			lost = append(lost, l)
		}
	}
	// A host's end is the better anchor, so those claim their new cables first.
	for _, anchor := range []func(Link) Endpoint{before.lowerEnd, func(l Link) Endpoint { return l.Other(before.lowerEnd(l)) }} {
		lost = slices.DeleteFunc(lost, func(l Link) bool { return d.moved(l, anchor(l)) })
	}
	for _, l := range lost {
		at := before.lowerEnd(l)
		d.add(Change{Kind: CableMissing, At: before.PortName(at), Before: before.PortName(l.Other(at)), RateBefore: l.Rate})
	}
	for i, l := range after.Links {
		if at := after.lowerEnd(l); !d.matched[i] {
			d.add(Change{Kind: CableAdded, At: after.PortName(at), After: after.PortName(l.Other(at)), RateAfter: l.Rate})
		}
	}
	slices.SortFunc(d.changes, func(a, b Change) int {
		return cmp.Or(slices.Index(changeOrder, a.Kind)-slices.Index(changeOrder, b.Kind), hostlist.Compare(a.At, b.At))
	})
	return d.changes
}

type differ struct {
	before, after *Fabric
	index         *Index // of after
	counterpart   []int  // in after of each node of before, or -1
	matched       []bool // by link of after
	changes       []Change
}

func (d *differ) add(c Change) { d.changes = append(d.changes, c) }

// lowerEnd returns the end of a link that is not a switch, or else the first by name.
func (f *Fabric) lowerEnd(l Link) Endpoint {
	aSwitch, bSwitch := f.Nodes[l.A.Node].Kind == Switch, f.Nodes[l.B.Node].Kind == Switch
	if aSwitch && !bSwitch || aSwitch == bSwitch && hostlist.Compare(f.PortName(l.A), f.PortName(l.B)) > 0 {
		return l.B
	}
	return l.A
}

func (d *differ) matchNodes() {
	d.counterpart = slices.Repeat([]int{-1}, len(d.before.Nodes))
	claimed := make([]bool, len(d.after.Nodes))
	claim := func(i, j int) bool {
		free := d.counterpart[i] < 0 && !claimed[j] && d.before.Nodes[i].Kind == d.after.Nodes[j].Kind
		if free {
			d.counterpart[i], claimed[j] = j, true
		}
		return free
	}
	// Port GUIDs come first, because a port list has no others.
	for i, n := range d.before.Nodes {
		for _, g := range slices.Concat(n.PortGUIDs, []ib.GUID{n.GUID}) {
			if e, ok := d.index.guids[g]; ok {
				claim(i, e.Node)
			}
		}
	}
	for i, n := range d.before.Nodes {
		if j, ok := d.index.names[n.Name]; ok && claim(i, j) {
			d.add(Change{Kind: NodeReplaced, At: n.Name, Before: n.GUID.String(), After: d.after.Nodes[j].GUID.String()})
		} else if d.counterpart[i] < 0 {
			d.add(Change{Kind: NodeMissing, At: n.Name, Before: n.GUID.String()})
		}
	}
	for j, n := range d.after.Nodes {
		if !claimed[j] {
			d.add(Change{Kind: NodeAdded, At: n.Name, After: n.GUID.String()})
		}
	}
}

func (d *differ) now(e Endpoint) Endpoint { return Endpoint{d.counterpart[e.Node], e.Port} }

// compare reports whether a cable is still in place.
func (d *differ) compare(l Link) bool {
	i, cabled := d.index.LinkAt(d.now(l.A))
	if !cabled || d.after.Links[i].Other(d.now(l.A)) != d.now(l.B) {
		return false
	}
	d.matched[i] = true
	if rate := d.after.Links[i].Rate; rate != l.Rate {
		kind := CableUpgraded
		if rate.Gbps() <= l.Rate.Gbps() {
			kind = CableDegraded
		}
		d.changed(kind, l, d.before.lowerEnd(l), i)
	}
	return true
}

// moved reports whether a lost cable's end has a new cable that no other has claimed.
func (d *differ) moved(l Link, at Endpoint) bool {
	i, cabled := d.index.LinkAt(d.now(at))
	if !cabled || d.matched[i] {
		return false
	}
	d.matched[i] = true
	d.changed(CableMoved, l, at, i)
	return true
}

func (d *differ) changed(kind ChangeKind, old Link, at Endpoint, i int) {
	l := d.after.Links[i]
	d.add(Change{kind, d.before.PortName(at), d.before.PortName(old.Other(at)), d.after.PortName(l.Other(d.now(at))), old.Rate, l.Rate})
}
