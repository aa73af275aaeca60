package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/config/plan"
)

// CablesSwapped is the kind of a task that undoes two moves at once. No change has this kind.
const CablesSwapped ChangeKind = "cables-swapped"

// A Cable is two ends, each as NODE:PORT, or as NODE if the port is not known.
type Cable struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (c Cable) String() string { return c.From + " to " + c.To }

// A Task is one job for a technician. It undoes one change or several.
type Task struct {
	Kind ChangeKind
	// At is a node or a port. Names are those of the second fabric, where it has the node and a name for it.
	At               string
	Evidence, Remedy string
	// Wrong has the cables that should not be there, and Right those that should.
	Wrong, Right []Cable
	Changes      []Change
}

// A Result is what is to be done to bring a fabric in line with its plan.
type Result struct {
	Tasks []Task
	// These count the cables that were not compared, because the plan has none of their kind.
	UncheckedToHosts, UncheckedBetweenSwitches int
	// OtherNames has an example for the switches, and one for the hosts, if most of those were matched by their cables alone.
	OtherNames []OtherName
	// Unrelated is true if no node could be matched.
	Unrelated bool
}

// Tasks compares a fabric with its plan, or with its earlier state. Sheet says that the plan is only a list of cables.
func Tasks(planned, built *plan.Fabric, sheet bool) Result {
	t := tasker{differ: compare(planned, built, sheet), done: map[*difference]bool{}}
	t.missingAdapters, t.OtherNames, t.Unrelated = t.namesOfMissingAdapters(), t.otherNames, len(t.origin) == 0
	t.groupNodes()
	t.pairSwaps()
	for _, d := range t.differences {
		if !t.done[d] {
			t.addTask(t.single(d), d)
		}
	}
	slices.SortStableFunc(t.Tasks, func(a, b Task) int {
		return compareChanges(Change{Kind: a.Changes[0].Kind, At: a.At}, Change{Kind: b.Changes[0].Kind, At: b.At})
	})
	t.UncheckedToHosts, t.UncheckedBetweenSwitches = t.skipped[toHost], t.skipped[betweenSwitches]
	return t.Result
}

// Changes returns the changes of all tasks in the order of [Diff], and the remedy of each.
func (r Result) Changes() (changes []Change, remedies map[Change]string) {
	remedies = map[Change]string{}
	for _, t := range r.Tasks {
		for _, c := range t.Changes {
			changes, remedies[c] = append(changes, c), t.Remedy
		}
	}
	slices.SortStableFunc(changes, compareChanges)
	return changes, remedies
}

type tasker struct {
	*differ
	Result
	done map[*difference]bool
	// missingAdapters names the adapters of the plan that a host of the real fabric lacks.
	missingAdapters map[int]string
}

func (t *tasker) addTask(task Task, undone ...*difference) {
	for _, d := range undone {
		t.done[d], task.Changes = true, append(task.Changes, d.Change)
	}
	t.Tasks = append(t.Tasks, task)
}

// oldPort names a port of the plan as the real fabric does.
func (t *tasker) oldPort(e plan.Endpoint) string {
	if name, known := t.missingAdapters[e.Node]; known {
		return fmt.Sprintf("%s:%d", name, e.Port)
	} else if t.counterpart[e.Node] < 0 {
		return t.before.PortName(e)
	}
	return t.newPort(t.now(e))
}

// newPort names a port of the real fabric. A node that has no name there goes by that of the plan.
func (t *tasker) newPort(e plan.Endpoint) string {
	if i, matched := t.origin[e.Node]; matched && nodename.IsUnnamed(&t.after.Nodes[e.Node]) {
		return t.before.PortName(plan.Endpoint{Node: i, Port: e.Port})
	}
	return t.after.PortName(e)
}

func (t *tasker) right(d *difference) Cable {
	return Cable{t.oldPort(d.oldCable[0]), t.oldPort(d.oldCable[1])}
}
func (t *tasker) wrong(d *difference) Cable {
	return Cable{t.newPort(d.newCable[0]), t.newPort(d.newCable[1])}
}

func misplaced(is, want Cable) string {
	return fmt.Sprintf("%s goes to %s in place of %s", is.From, is.To, want.To)
}

// single returns the task for a change to one cable.
func (t *tasker) single(d *difference) Task {
	if d.Kind == CableAdded {
		is := t.wrong(d)
		return Task{Kind: d.Kind, At: is.From, Wrong: []Cable{is}, Evidence: fmt.Sprintf("the cable from %v is not in the plan", is), Remedy: "Remove it, or add it to the plan."}
	}
	want := t.right(d)
	task := Task{Kind: d.Kind, At: want.From}
	switch d.Kind {
	case CableMissing:
		task.Right, task.Evidence, task.Remedy = []Cable{want}, fmt.Sprintf("the cable from %v is missing", want), "Connect, reseat or replace it."
	case CableMoved:
		is := t.wrong(d)
		task.Wrong, task.Right = []Cable{is}, []Cable{want}
		task.Evidence, task.Remedy = misplaced(is, want), fmt.Sprintf("Move the end at %s to %s.", is.To, want.To)
	default:
		task.Evidence, task.Remedy = fmt.Sprintf("the cable from %v runs at %v in place of %v", want, d.RateAfter, d.RateBefore), "Correct the plan."
		if d.Kind == CableDegraded {
			task.Remedy = "Reseat or replace it, and check the rates enabled at both ends."
		}
	}
	return task
}

// pairSwaps finds each two moved cables that have exchanged an end.
func (t *tasker) pairSwaps() {
	movedAt := map[plan.Endpoint]*difference{}
	for _, d := range t.differences {
		if d.Kind == CableMoved {
			movedAt[d.newCable[0]], movedAt[d.newCable[1]] = d, d
		}
	}
	for _, d := range t.differences {
		if d.Kind != CableMoved || t.done[d] {
			continue
		}
		// The other cable has the port that this one should have. Its far end should have the port that this one has.
		target := t.now(d.oldCable[1])
		other := movedAt[target]
		if other == nil || other == d || t.done[other] {
			continue
		}
		far, _ := t.newIndex.Peer(target)
		want := [2]plan.Endpoint{t.now(other.oldCable[0]), t.now(other.oldCable[1])}
		if want != [2]plan.Endpoint{far, d.newCable[1]} && want != [2]plan.Endpoint{d.newCable[1], far} {
			continue
		}
		pair := [2]plan.Endpoint{d.newCable[1], target}
		if a, b := &t.after.Nodes[d.newCable[0].Node], &t.after.Nodes[far.Node]; pair[0].Node != pair[1].Node && cmp.Or(a.Host, a.Name) == cmp.Or(b.Host, b.Name) {
			pair = [2]plan.Endpoint{d.newCable[0], far} // these two are side by side
		}
		t.addTask(Task{
			Kind: CablesSwapped, At: t.wrong(d).From, Wrong: []Cable{t.wrong(d), t.wrong(other)}, Right: []Cable{t.right(d), t.right(other)},
			Evidence: misplaced(t.wrong(d), t.right(d)) + ", and " + misplaced(t.wrong(other), t.right(other)),
			Remedy:   fmt.Sprintf("Swap the cables at %s and %s.", t.newPort(pair[0]), t.newPort(pair[1])),
		}, d, other)
	}
}

// A unit is what a technician sees as one thing: a switch with the hosts that only it reaches, or a host.
type unit struct {
	kind ChangeKind
	name string
}

// groupNodes gives one task to each unit that is missing, added or replaced, with its cables.
func (t *tasker) groupNodes() {
	var units []unit
	members := map[unit][]*difference{}
	for _, d := range t.differences {
		if u, ok := t.unitOf(d); ok {
			if members[u] = append(members[u], d); len(members[u]) == 1 {
				units = append(units, u)
			}
		}
	}
	for _, u := range units {
		if u.kind == NodeReplaced {
			t.addTask(t.replacement(u, members[u]), members[u]...)
		} else if m := members[u]; len(m) == 2 && m[0].Kind == NodeMissing && m[1].Kind == CableMissing && t.missingAdapters[m[0].oldNode] != "" {
			// No dump has an adapter whose only cable is out. Its host is there, so the cable is the likely fault.
			t.addTask(t.single(m[1]), m[1], m[0])
		} else {
			t.addTask(t.absence(u, members[u]), members[u]...)
		}
	}
}

func (t *tasker) unitOf(d *difference) (unit, bool) {
	missing := func(i int) bool { return t.counterpart[i] < 0 }
	added := func(j int) bool { return !t.isClaimed(j) }
	missingUnit := func(i int) unit {
		name := unitName(t.before, t.oldIndex, i, missing)
		if n := &t.before.Nodes[i]; name == n.Host && t.missingAdapters[i] != "" {
			name = n.Name
		}
		return unit{NodeMissing, name}
	}
	switch d.Kind {
	case NodeReplaced:
		return unit{d.Kind, cmp.Or(t.before.Nodes[d.oldNode].Host, d.At)}, true
	case NodeMissing:
		return missingUnit(d.oldNode), true
	case NodeAdded:
		return unit{d.Kind, unitName(t.after, t.newIndex, d.newNode, added)}, true
	case CableMissing:
		if end := slices.IndexFunc(d.oldCable[:], func(e plan.Endpoint) bool { return missing(e.Node) }); end >= 0 {
			return missingUnit(d.oldCable[end].Node), true
		}
	case CableAdded:
		if end := slices.IndexFunc(d.newCable[:], func(e plan.Endpoint) bool { return added(e.Node) }); end >= 0 {
			return unit{NodeAdded, unitName(t.after, t.newIndex, d.newCable[end].Node, added)}, true
		}
	default:
	}
	return unit{}, false
}

// unnamedOn starts the name of the unit that is the unnamed adapters of one switch.
const unnamedOn = "the unnamed adapters on "

// unitName returns the unit of a node that only one of the fabrics has. Alone says whether a node is such a one.
func unitName(f *plan.Fabric, index *plan.Index, node int, alone func(int) bool) string {
	n := &f.Nodes[node]
	for e := (plan.Endpoint{Node: node, Port: 1}); e.Port <= n.Ports && n.Kind == plan.Adapter; e.Port++ {
		if far, cabled := index.Peer(e); cabled && f.Nodes[far.Node].Kind == plan.Switch && alone(far.Node) {
			return f.Nodes[far.Node].Name
		} else if cabled && nodename.IsUnnamed(n) {
			return unnamedOn + f.Nodes[far.Node].Name
		}
	}
	return cmp.Or(n.Host, n.Name)
}

func (t *tasker) replacement(u unit, members []*difference) Task {
	var parts []string
	for _, d := range members {
		was, is := &t.before.Nodes[d.oldNode], &t.after.Nodes[d.newNode]
		if t.basis[d.oldNode] == byCables {
			parts = append(parts, fmt.Sprintf("%s has the place of %s", is.Name, was.Name))
		} else {
			parts = append(parts, fmt.Sprintf("%s has the GUID %s in place of %s", is.Name, d.After, d.Before))
		}
	}
	at := u.name
	if len(members) == 1 {
		at = members[0].At
	}
	return Task{Kind: u.kind, At: at, Evidence: strings.Join(parts, ", "), Remedy: "If that is meant, correct the plan and any file that lists its name or GUID."}
}

// absence returns the task for a unit that only one of the fabrics has.
func (t *tasker) absence(u unit, members []*difference) Task {
	task := Task{Kind: u.kind, At: strings.TrimPrefix(u.name, unnamedOn)}
	var nodes, cables []string
	for _, d := range members {
		switch d.Kind {
		case CableMissing:
			task.Right = append(task.Right, t.right(d))
			cables = append(cables, t.right(d).String())
		case CableAdded:
			task.Wrong = append(task.Wrong, t.wrong(d))
			cables = append(cables, t.wrong(d).String())
		default:
			nodes = append(nodes, d.At)
		}
	}
	slices.SortFunc(cables, hostlist.Compare)
	subject := u.name
	if !slices.Contains(nodes, u.name) && !strings.HasPrefix(u.name, unnamedOn) {
		if subject = strings.Join(nodes, ", "); len(nodes) == 1 {
			task.At = subject
		}
	}
	task.Evidence, task.Remedy = "missing: "+subject, "Check the power and the cables."
	if u.kind == NodeAdded {
		task.Evidence, task.Remedy = "not in the plan: "+subject, "Remove the cables, or add them to the plan."
	}
	switch len(cables) {
	case 0:
	case 1:
		task.Evidence += ", with the cable from " + cables[0]
	default:
		task.Evidence += fmt.Sprintf(", with %d cables: %s", len(cables), strings.Join(cables, ", "))
	}
	return task
}
