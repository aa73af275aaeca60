package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

const (
	// namedFaults is how many faults one root cause names.
	namedFaults = 4
	// reroutingTime is how long a missing route is put down to an outage that has ended.
	reroutingTime = time.Second
)

// A rootFinder traces a lost packet back to the cables and nodes that were out of service at the time.
type rootFinder struct {
	*Plan
	history []ops.Outage
	// cuts goes with history, and is filled as it is needed.
	cuts []*cut
}

// A cut is the fabric during one outage.
type cut struct {
	// faults says, at both ends of each link that was down, why it was.
	faults map[topology.Endpoint]string
	// islands holds the island of each vertex.
	islands map[topology.Endpoint]*island
}

// An island is a set of vertices that could reach each other.
type island struct {
	size int
	// faults are those of the links that would have led out of it.
	faults []string
}

func (svc *Service) newRootFinder(ctx context.Context) (*rootFinder, error) {
	plan, err := svc.PresentPlan(ctx)
	history := svc.Ops.Outages()
	return &rootFinder{plan, history, make([]*cut, len(history))}, err
}

// addRoots sets the Root of each event that an outage explains.
func addRoots(events []Event, finder func() (*rootFinder, error)) error {
	for i := range events {
		e := &events[i]
		if e.Root != "" || e.Reason != why.LinkDown && e.Reason != why.NoRoute && e.Reason != why.Unanswered {
			continue
		}
		roots, err := finder()
		if err != nil {
			return err
		}
		switch at := fmt.Sprintf("%s:%d", e.Node, e.Port); e.Reason {
		case why.LinkDown:
			e.Root = roots.at(at, e.Time)
		case why.NoRoute:
			e.Root = cmp.Or(roots.between(at, e.ToPort, e.Time), roots.between(at, e.ToPort, e.Time.Add(-reroutingTime)))
		default:
			e.Root = roots.between(e.FromPort, e.ToPort, e.Time)
		}
	}
	return nil
}

// at says why the link at a port was down, or returns "".
func (r *rootFinder) at(port string, when time.Time) string {
	ports, err := r.Index.Ports(port)
	if err != nil {
		return ""
	}
	return r.cutAt(when).faults[ports[0]]
}

// between says why no way led from one port to another, or returns "" if one did.
func (r *rootFinder) between(from, to string, when time.Time) string {
	c := r.cutAt(when)
	a, b := c.islands[r.vertexNamed(from)], c.islands[r.vertexNamed(to)]
	if a == nil || b == nil || a == b {
		return ""
	}
	// Of the two, the smaller is the one that was cut off from the rest.
	faults := b.faults
	if a.size < b.size {
		faults = a.faults
	}
	if n := len(faults); n > namedFaults {
		faults = append(faults[:namedFaults:namedFaults], fmt.Sprintf("there are %d more such faults", n-namedFaults))
	}
	return strings.Join(faults, ", and ")
}

// vertex returns what stands for a port in the graph. That is its node, but an adapter's ports are not joined to each other.
func (r *rootFinder) vertex(e topology.Endpoint) topology.Endpoint {
	if kind := r.Nodes[e.Node].Kind; kind == topology.Switch || kind == topology.Router {
		e.Port = 0
	}
	return e
}

func (r *rootFinder) vertexNamed(port string) topology.Endpoint {
	if port == "" {
		return topology.Endpoint{Node: -1}
	}
	if i, err := r.Index.Node(lookup.NodeOf(port)); err == nil && r.Nodes[i].Kind == topology.Switch {
		return topology.Endpoint{Node: i}
	}
	if ports, err := r.Index.Ports(port); err == nil {
		return r.vertex(ports[0])
	}
	return topology.Endpoint{Node: -1}
}

func (r *rootFinder) cutAt(when time.Time) *cut {
	i := sort.Search(len(r.history), func(i int) bool { return r.history[i].Since.After(when) }) - 1
	if i < 0 {
		return new(cut)
	}
	if r.cuts[i] == nil {
		r.cuts[i] = &cut{faults: r.faultsDuring(r.history[i], i == len(r.history)-1)}
		r.findIslands(r.cuts[i])
	}
	return r.cuts[i]
}

// faultsDuring describes the links that were down. The history lacks disabled ports and absent
// parts, so those count only for the present.
func (r *rootFinder) faultsDuring(outage ops.Outage, present bool) map[topology.Endpoint]string {
	off, pulled := map[int]bool{}, map[topology.Endpoint]bool{}
	for _, name := range outage.Off {
		nodes, _ := r.Index.Nodes(name) // none, if it has been removed since
		for _, i := range nodes {
			off[i] = true
		}
	}
	for _, name := range outage.Pulled {
		if ports, err := r.Index.Ports(name); err == nil {
			pulled[ports[0]] = true
		}
	}
	faults := map[topology.Endpoint]string{}
	for i, l := range r.Links {
		a, b, state := &r.Nodes[l.A.Node], &r.Nodes[l.B.Node], r.States[i]
		var fault string
		switch isPulled, host := pulled[l.A] || pulled[l.B], cmp.Or(a.Host, b.Host); {
		case off[l.A.Node]:
			fault = cmp.Or(a.Host, a.Name) + " has no power"
		case off[l.B.Node]:
			fault = cmp.Or(b.Host, b.Name) + " has no power"
		case isPulled && host != "":
			fault = fmt.Sprintf("%s's cable is out (%s to %s)", host, state.A, state.B)
		case isPulled:
			fault = fmt.Sprintf("the cable from %s to %s is out", state.A, state.B)
		case present && state.Cause == "disabled":
			fault = fmt.Sprintf("a port of the link from %s to %s is disabled", state.A, state.B)
		case present && state.Cause == "part away":
			fault = "a part of the fabric is not running"
		default:
			continue
		}
		faults[l.A], faults[l.B] = fault, fault
	}
	return faults
}

func (r *rootFinder) findIslands(c *cut) {
	if len(c.faults) == 0 {
		return
	}
	neighbours := map[topology.Endpoint][]topology.Endpoint{}
	for _, l := range r.Links {
		if a, b := r.vertex(l.A), r.vertex(l.B); c.faults[l.A] == "" {
			neighbours[a], neighbours[b] = append(neighbours[a], b), append(neighbours[b], a)
		}
	}
	c.islands = map[topology.Endpoint]*island{}
	islandOf := func(start topology.Endpoint) *island {
		if c.islands[start] == nil {
			found := new(island)
			c.islands[start] = found
			for queue := []topology.Endpoint{start}; len(queue) > 0; queue = queue[1:] {
				found.size++
				for _, next := range neighbours[queue[0]] {
					if c.islands[next] == nil {
						c.islands[next], queue = found, append(queue, next)
					}
				}
			}
		}
		return c.islands[start]
	}
	for _, l := range r.Links {
		a, b := islandOf(r.vertex(l.A)), islandOf(r.vertex(l.B))
		for _, side := range [...]*island{a, b} {
			if fault := c.faults[l.A]; a != b && !slices.Contains(side.faults, fault) {
				side.faults = append(side.faults, fault)
			}
		}
	}
}
