package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Limits of a graph.
const (
	MaxRanks = 1 << 20
	// MaxSize is the most bytes of a message or a collective.
	MaxSize = 1 << 40
	// MaxDuration is the longest compute.
	MaxDuration = 24 * time.Hour
	// MaxOps bounds the operations, and also the dependencies.
	MaxOps  = 1 << 31
	maxName = 80
)

var errTooLarge = fmt.Errorf("the workload has more than the limit of %d operations or dependencies", MaxOps)

// A Builder makes a [Graph]. Operations and dependencies may come in any order.
type Builder struct {
	ctx   context.Context
	graph *Graph
	// groups has the number of each group's name, and joined counts each rank's collectives in each.
	groups map[string]int32
	joined map[[2]int32]uint32
}

// NewBuilder starts a graph. Files are as in [Graph]. When the context ends, adding operations fails.
func NewBuilder(ctx context.Context, protocol Protocol, ranks int, files ...string) (*Builder, error) {
	if ranks < 1 || ranks > MaxRanks {
		return nil, fmt.Errorf("a workload has from 1 to %d ranks, not %d", MaxRanks, ranks)
	}
	g := &Graph{Ranks: ranks, Protocol: protocol, Files: files}
	return &Builder{ctx: ctx, graph: g, groups: make(map[string]int32), joined: make(map[[2]int32]uint32)}, nil
}

// Group returns the number of the group with a name. Its ranks are those that have a collective in it.
func (b *Builder) Group(name string) int32 {
	number, known := b.groups[name]
	if !known {
		number = int32(len(b.graph.Groups))
		b.groups[name], b.graph.Groups = number, append(b.graph.Groups, Group{Name: name})
	}
	return number
}

// Add adds an operation. Its name is for messages and reports, and may be empty.
func (b *Builder) Add(name string, op Op) (ID, error) {
	g := b.graph
	if err := b.check(&op); err != nil {
		return 0, err
	}
	name = strings.ToValidUTF8(name[:min(len(name), maxName)], "")
	n := node{Op: op, nameLen: uint8(len(name)), nameAt: g.names.length}
	for i := range len(name) {
		g.names.add(name[i])
	}
	if op.Kind == Collective {
		key := [2]int32{op.Group, op.Rank}
		if n.sequence = b.joined[key]; n.sequence == 0 {
			g.Groups[op.Group].Ranks = append(g.Groups[op.Group].Ranks, int(op.Rank))
		}
		b.joined[key]++
	}
	g.hasWildcards = g.hasWildcards || op.Kind == Receive && (op.Peer == Any || op.Tag == Any)
	id := ID(g.nodes.add(n))
	return id, g.nodes.err
}

func (b *Builder) check(op *Op) error {
	g := b.graph
	hasPeer := op.Kind == Send || op.Kind == Receive && op.Peer != Any
	switch {
	case hasPeer && (op.Peer < 0 || int(op.Peer) >= g.Ranks):
		return fmt.Errorf("there is no rank %d: the workload has ranks 0 to %d", op.Peer, g.Ranks-1)
	case op.Size < 0 || op.Size > MaxSize:
		return fmt.Errorf("a size must be from 0 to 1 TiB, not %d bytes", op.Size)
	case op.Duration < 0 || op.Duration > MaxDuration:
		return errors.New("a compute must take from 0 to 24 hours")
	case max(g.nodes.length, g.edges.length) >= MaxOps:
		return errTooLarge
	}
	return b.ctx.Err()
}

// Require makes an operation wait until another of its rank has ended, or with onStart until that has started.
func (b *Builder) Require(op, before ID, onStart bool) {
	g := b.graph
	g.nodes.edit(int(op)).requires++
	n := g.nodes.edit(int(before))
	n.firstEdge = uint32(g.edges.add(edge{to: op, next: n.firstEdge, onStart: onStart})) + 1
}

// Graph returns the graph, once it has checked that it can run to its end. The builder is then of no more use.
func (b *Builder) Graph() (*Graph, error) {
	g := b.graph
	for i := range g.Groups {
		slices.Sort(g.Groups[i].Ranks)
	}
	if g.Len() == 0 {
		return nil, g.errorf(0, 0, "the workload has no operations")
	}
	if g.edges.length >= MaxOps {
		return nil, g.errorf(0, 0, "%v", errTooLarge)
	}
	return g, g.check(b.ctx)
}
