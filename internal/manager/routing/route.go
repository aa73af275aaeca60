package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// Options steer [Route]. The zero value is a good default.
type Options struct {
	Engine Engine
	// Previous holds the tables now in the switches; its graph may be an older one. After
	// a loss, each of its entries that is still right is kept. When a cable or a switch
	// is added or undrained, or a rate changes, the load is spread afresh.
	Previous *Tables
	// Hurry lets the routes that a fault has moved go unbalanced in a large subnet, because
	// senders are using up their retries meanwhile. See [Tables.Hurried].
	Hurry bool
	// Lanes is the number of data lanes that the engine may use. Zero means 1.
	Lanes int
	// Roots are the top switches for UpDown and FatTree. Without any, they are found.
	Roots []wire.GUID
	// AllowLoops keeps routes that have a credit loop. Otherwise Route falls back on Auto.
	AllowLoops bool
	// Adaptive asks for Tables.Alternatives. So do the engines whose names start with "ar_".
	Adaptive bool
	// File holds the routes for the File engine.
	File *Dump
}

// Route computes tables that join every pair of LIDs that the cables join. If the engine
// that was asked for does not suit the graph, another is used, and Tables.Why says so.
func Route(g *Graph, o Options) *Tables {
	if o.Previous.Hurried() {
		o.Previous, o.Hurry = o.Previous.before, false
	}
	n := newNetwork(g)
	r := &router{Options: o, net: n, kept: o.Previous.rowsFor(n)}
	for u := range int32(n.size()) {
		if slices.Contains(o.Roots, n.info(u).GUID) {
			r.roots = append(r.roots, u)
		}
	}
	r.shape = newShape(n, r.roots)
	var t *Tables
	if o.Engine == Auto || o.Engine == "" {
		t = r.auto()
	} else {
		r.Engine = cmp.Or(standIns[o.Engine].engine, o.Engine)
		t = r.namedOrAuto(o.Engine)
		t.Warnings = append(r.compareWithOpenSM(o.Engine), t.Warnings...)
	}
	if o.IsAdaptive() {
		t.adapt()
	}
	return t
}

// namedOrAuto runs r.Engine, or Auto if that fails. Asked is the user's name for r.Engine.
func (r *router) namedOrAuto(asked Engine) *Tables {
	t, err := r.named()
	if err == nil && !r.AllowLoops && (r.Engine == MinHop || r.Engine == File) {
		if loop := r.findLoopOrTree(t); loop != nil {
			err = fmt.Errorf("its routes have a credit loop (%s)", loop.Describe(r.net.graph))
		} else if t.tree == nil {
			t.Why += "; together with multicast, its routes may form a credit loop"
			t.Warnings = append(t.Warnings, fmt.Sprintf("together with multicast, the routes of %s may form a credit loop", asked))
		}
	}
	if err != nil {
		t = r.auto()
		t.Why = fmt.Sprintf("%s was asked for, but %v; %s", asked, err, t.Why)
		t.Warnings = []string{fmt.Sprintf("the routing engine is %s and not %s, because %v", t.Engine, asked, err)}
		return t
	}
	if asked != r.Engine {
		t.Why = fmt.Sprintf(", and softib's %s stands in for it%s", r.Engine, t.Why)
	}
	t.Engine, t.Why = r.Engine, string(asked)+" was asked for"+t.Why
	return t
}

// A router holds what the engines share during one call of Route.
type router struct {
	Options
	net   *network
	shape *shape
	roots []int32
	kept  [][]uint8
}

// named runs the engine that was asked for. It may leave a remark in Why.
func (r *router) named() (*Tables, error) {
	switch r.Engine {
	case MinHop:
		return r.shortest(nil), nil
	case UpDown:
		if len(r.roots) == 0 && !r.isTree() {
			return r.shortest(r.net.centralOrder()), nil
		}
		return r.shortest(r.net.treeOrder(r.shape)), nil
	case FatTree:
		if len(r.roots) == 0 && !r.isTree() {
			return nil, errors.New("the switches do not form levels")
		}
		return r.shortest(r.net.treeOrder(r.shape)), nil
	case Layered:
		return r.layered()
	case DimensionOrder:
		g := findGrid(r.net)
		if g == nil {
			return nil, errors.New("the undrained switches do not form a whole mesh or torus")
		}
		return r.dimensionOrder(g, r.Lanes), nil
	case File:
		return r.fromFile()
	}
	return nil, errors.New("there is no such engine")
}

// isTree reports whether the switches form levels, with few cables inside any one.
func (r *router) isTree() bool {
	const few = 10
	return r.shape.flat*few <= len(r.net.chans)
}

// auto chooses an engine for the topology. It keeps to one lane, because many programs never ask which SL to use.
func (r *router) auto() *Tables {
	because := func(t *Tables, e Engine, reason string) *Tables {
		t.Engine, t.Why = e, fmt.Sprintf("%s, because %s", e, reason)
		return t
	}
	if r.isTree() {
		return because(r.shortest(r.net.treeOrder(r.shape)), FatTree, r.shape.describe(r.net))
	}
	g := findGrid(r.net)
	if g != nil && !g.wraps() {
		return because(r.dimensionOrder(g, 1), DimensionOrder, "the switches form "+g.String())
	}
	if t := r.shortest(nil); r.findLoopOrTree(t) == nil && t.tree != nil {
		return because(t, MinHop, "the switches form no tree, and their shortest paths no credit loop")
	}
	form, better := "no tree", Layered
	if g != nil {
		form, better = g.String(), DimensionOrder
	}
	return because(r.shortest(r.net.centralOrder()), UpDown, fmt.Sprintf("the switches form %s, and their shortest paths "+
		"a credit loop; %s has shorter paths, for programs that take their SL from a path record", form, better))
}

// hurriedEntries is the size of tables whose balancing takes a tenth of a second or so.
const hurriedEntries = 4_000_000

// shortest routes by the shortest paths that a rank allows.
func (r *router) shortest(rank []int32) *Tables {
	t := blankTables(r.net)
	t.rank = rank
	p := newSpreader(t, r.shape, r.kept)
	p.fill(rank)
	switch {
	case r.shape.regular(r.net) || p.moves != nil && !p.moves.any:
	case r.Hurry && p.moves != nil && r.net.size()*r.net.lids > hurriedEntries:
		t.before = r.Previous
	default:
		newBalancer(t, newSearch(r.net, rank), p.moves).run(r.shape.walk)
	}
	return t
}
