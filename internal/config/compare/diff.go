package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A ChangeKind says how two fabrics differ in one place.
type ChangeKind string

// The kinds of change, in the order that [Diff] lists them.
const (
	NodeMissing   ChangeKind = "node-missing"
	NodeReplaced  ChangeKind = "node-replaced" // the same name, or the same cables, with another GUID or name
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
// then by name, and then by their cables.
func Diff(before, after *plan.Fabric) (changes []Change) {
	for _, d := range compare(before, after, false).differences {
		changes = append(changes, d.Change)
	}
	return changes
}

// A difference is a change with the nodes and ports that it is about. Those named "old" are of
// the first fabric, and those named "new" of the second.
type difference struct {
	Change
	oldNode, newNode int
	// The cables start with the end that the change is at.
	oldCable, newCable [2]plan.Endpoint
}

type differ struct {
	*matching
	// sheet says that the first fabric is a list of cables, which may leave out whole kinds of them.
	sheet       bool
	accounted   []bool // by link of after
	skipped     map[linkClass]int
	differences []*difference
}

func compare(before, after *plan.Fabric, sheet bool) *differ {
	d := &differ{matching: match(before, after), sheet: sheet, accounted: make([]bool, len(after.Links)), skipped: map[linkClass]int{}}
	var lost []plan.Link
	for _, l := range before.Links {
		if !d.stayed(l) {
			lost = append(lost, l)
		}
	}
	// A host's end is the better anchor, so those claim their new cables first.
	for end := range 2 {
		lost = slices.DeleteFunc(lost, func(l plan.Link) bool { return d.moved(l, ordered(before, l)[end]) })
	}
	for _, l := range lost {
		c := ordered(before, l)
		d.add(difference{Change: Change{Kind: CableMissing, At: before.PortName(c[0]), Before: before.PortName(c[1]), RateBefore: l.Rate}, oldCable: c})
	}
	d.compareNodes(d.listAdded())
	slices.SortStableFunc(d.differences, func(a, b *difference) int { return compareChanges(a.Change, b.Change) })
	return d
}

func compareChanges(a, b Change) int {
	return cmp.Or(slices.Index(changeOrder, a.Kind)-slices.Index(changeOrder, b.Kind), hostlist.Compare(a.At, b.At))
}

func (d *differ) add(diff difference) { d.differences = append(d.differences, &diff) }

// ordered returns the ends of a link. First is the one that is not a switch, or else the first by name.
func ordered(f *plan.Fabric, l plan.Link) [2]plan.Endpoint {
	aSwitch, bSwitch := f.Nodes[l.A.Node].Kind == plan.Switch, f.Nodes[l.B.Node].Kind == plan.Switch
	if aSwitch && !bSwitch || aSwitch == bSwitch && hostlist.Compare(f.PortName(l.A), f.PortName(l.B)) > 0 {
		return [2]plan.Endpoint{l.B, l.A}
	}
	return [2]plan.Endpoint{l.A, l.B}
}

// stayed reports whether a cable is still in place.
func (d *differ) stayed(l plan.Link) bool {
	i, cabled := d.newIndex.LinkAt(d.now(l.A))
	if !cabled || d.after.Links[i].Other(d.now(l.A)) != d.now(l.B) {
		return false
	}
	d.accounted[i] = true
	if rate := d.after.Links[i].Rate; rate != l.Rate && rate.Valid() && l.Rate.Valid() {
		kind := CableUpgraded
		if rate.Gbps() <= l.Rate.Gbps() {
			kind = CableDegraded
		}
		d.changed(kind, l, ordered(d.before, l)[0], i)
	}
	return true
}

// moved reports whether a lost cable's end has a new cable that no other has claimed.
func (d *differ) moved(l plan.Link, at plan.Endpoint) bool {
	i, cabled := d.newIndex.LinkAt(d.now(at))
	if !cabled || d.accounted[i] {
		return false
	}
	d.accounted[i] = true
	d.changed(CableMoved, l, at, i)
	return true
}

func (d *differ) changed(kind ChangeKind, old plan.Link, at plan.Endpoint, i int) {
	l := d.after.Links[i]
	was, is := [2]plan.Endpoint{at, old.Other(at)}, [2]plan.Endpoint{d.now(at), l.Other(d.now(at))}
	d.add(difference{Change: Change{kind, d.before.PortName(at), d.before.PortName(was[1]), d.after.PortName(is[1]), old.Rate, l.Rate}, oldCable: was, newCable: is})
}

// A linkClass is a kind of link that a plan may leave out altogether.
type linkClass int

const (
	toHost linkClass = iota
	betweenSwitches
	withinChassis
	toAggregationNode
)

func classOf(f *plan.Fabric, l plan.Link) linkClass {
	switch a, b := &f.Nodes[l.A.Node], &f.Nodes[l.B.Node]; {
	case a.Kind == plan.Adapter && a.Host == "" || b.Kind == plan.Adapter && b.Host == "":
		return toAggregationNode
	case a.Kind != plan.Switch || b.Kind != plan.Switch:
		return toHost
	case a != b && a.SystemGUID != 0 && a.SystemGUID == b.SystemGUID:
		return withinChassis
	}
	return betweenSwitches
}

// listAdded lists the cables that only the second fabric has, but for the classes that the first leaves out. No plan has
// the aggregation nodes inside switches, and a sheet may have only some classes. It returns the nodes that have only such cables.
func (d *differ) listAdded() (leftOut map[int]bool) {
	covered := map[linkClass]bool{toHost: !d.sheet, betweenSwitches: !d.sheet, withinChassis: !d.sheet}
	for _, l := range d.before.Links {
		covered[classOf(d.before, l)] = true
	}
	for i, l := range d.after.Links {
		if d.accounted[i] && classOf(d.after, l) == withinChassis {
			covered[withinChassis] = true
		}
	}
	leftOut, wanted := map[int]bool{}, map[int]bool{}
	for i, l := range d.after.Links {
		switch class := classOf(d.after, l); {
		case d.accounted[i]:
			wanted[l.A.Node], wanted[l.B.Node] = true, true
		case !covered[class]:
			d.skipped[class]++
			leftOut[l.A.Node], leftOut[l.B.Node] = true, true
		default:
			c := ordered(d.after, l)
			wanted[l.A.Node], wanted[l.B.Node] = true, true
			d.add(difference{Change: Change{Kind: CableAdded, At: d.after.PortName(c[0]), After: d.after.PortName(c[1]), RateAfter: l.Rate}, newCable: c})
		}
	}
	maps.DeleteFunc(leftOut, func(node int, _ bool) bool { return wanted[node] })
	return leftOut
}

func (d *differ) compareNodes(leftOut map[int]bool) {
	replaced, vacated := d.replacements(), map[int]bool{}
	// A sheet lists cables and not adapters. So where a cable has moved to another adapter, that is the only change.
	for _, diff := range d.differences {
		if d.sheet && diff.Kind == CableMoved {
			vacated[diff.oldCable[1].Node] = d.before.Nodes[diff.oldCable[1].Node].Host != ""
			leftOut[diff.newCable[1].Node] = d.after.Nodes[diff.newCable[1].Node].Host != ""
		}
	}
	for i, j := range d.counterpart {
		if n := &d.before.Nodes[i]; j < 0 && !vacated[i] {
			d.add(difference{Change: Change{Kind: NodeMissing, At: n.Name, Before: guidText(n)}, oldNode: i})
		} else if replaced[i] {
			d.add(difference{Change: Change{Kind: NodeReplaced, At: n.Name, Before: guidText(n), After: guidText(&d.after.Nodes[j])}, oldNode: i, newNode: j})
		}
	}
	for j := range d.after.Nodes {
		if n := &d.after.Nodes[j]; !d.isClaimed(j) && !leftOut[j] {
			d.add(difference{Change: Change{Kind: NodeAdded, At: n.Name, After: guidText(n)}, newNode: j})
		}
	}
}

func guidText(n *plan.Node) string {
	if n.GUID == 0 {
		return ""
	}
	return n.GUID.String()
}
