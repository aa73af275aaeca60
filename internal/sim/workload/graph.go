package workload

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"time"

	"github.com/softib/softib/internal/sim/collective"
)

// A Kind is what an operation does. Of those that become ready together, the lower kinds start first.
type Kind uint8

// The kinds.
const (
	Send Kind = iota
	Receive
	Collective
	Compute
)

// Any is the peer or the tag of a receive that takes all.
const Any = -1

// An Op is one operation of one rank.
type Op struct {
	Kind Kind
	// Collective is the kind of a collective.
	Collective collective.Kind
	// CPU is the processor or stream that it needs. Each does one thing at a time.
	CPU uint16
	// NIC chooses a send's adapter, counting from the rank's own.
	NIC  uint16
	Rank int32
	// Peer is the other rank of a send or a receive.
	Peer int32
	// Group is a collective's. Each rank's first collective in a group meets the others' first, and so on.
	Group int32
	// Line is its place in the rank's file, or 0.
	Line uint32
	Tag  int64
	// Size is the bytes of a message, or those that the rank puts into a collective.
	Size     int64
	Duration time.Duration
}

// An ID is an operation's number in its graph.
type ID uint32

// A Protocol says when a send starts and ends.
type Protocol uint8

// The protocols.
const (
	// MPI is LogGOPSim's. Each adapter of a rank sends one message at a time. A short send ends when
	// it has been posted, and a long one when it has met its receive.
	MPI Protocol = iota
	// RDMA starts each send at once, and ends it when it has been delivered.
	RDMA
)

// A node is an operation as a graph stores it.
type node struct {
	Op
	// sequence counts a rank's collectives in one group.
	sequence uint32
	// requires counts the edges that lead to it. Those that leave it are a list, from edges[firstEdge-1].
	requires, firstEdge uint32
	nameLen             uint8
	nameAt              int
}

// An edge says that an operation waits for another to end, or only to start.
type edge struct {
	to      ID
	next    uint32
	onStart bool
}

// A Group is the ranks that meet in some collectives.
type Group struct {
	Name string
	// Ranks are in rising order.
	Ranks []int
}

// A Graph is a whole workload. It does not change once it is built.
type Graph struct {
	Ranks    int
	Protocol Protocol
	Groups   []Group
	// Files has the one file that the graph came from, or one for each rank.
	Files []string
	// Hosts is set for a recording, and has the host that each rank ran on. Partial says that the program did not end well.
	Hosts   []string
	Partial bool

	nodes        array[node]
	edges        array[edge]
	names        array[byte]
	hasWildcards bool
}

// Len returns the number of operations.
func (g *Graph) Len() int { return g.nodes.length }

// Ops yields each operation.
func (g *Graph) Ops() iter.Seq2[ID, Op] {
	return func(yield func(ID, Op) bool) {
		for id := range ID(g.Len()) {
			if !yield(id, g.node(id).Op) {
				return
			}
		}
	}
}

// Rank returns the rank of an operation.
func (g *Graph) Rank(id ID) int { return int(g.node(id).Rank) }

func (g *Graph) node(id ID) node { return g.nodes.get(int(id)) }

func (g *Graph) edgesFrom(n *node) iter.Seq[edge] {
	return func(yield func(edge) bool) {
		for at := n.firstEdge; at != 0; {
			e := g.edges.get(int(at - 1))
			if at = e.next; !yield(e) {
				return
			}
		}
	}
}

func (g *Graph) failure() error {
	return cmp.Or(g.nodes.failure(), g.edges.failure(), g.names.failure())
}

// Describe says what an operation does, after its name if it has one.
func (g *Graph) Describe(id ID) string {
	n := g.node(id)
	var what string
	switch n.Kind {
	case Send:
		what = fmt.Sprintf("send of %d bytes to rank %d, tag %d", n.Size, n.Peer, n.Tag)
	case Receive:
		what = fmt.Sprintf("receive from %s, %s", numberOrAny("rank", int64(n.Peer)), numberOrAny("tag", n.Tag))
	case Collective:
		ranks := len(g.Groups[n.Group].Ranks)
		what = fmt.Sprintf("%v of %d bytes among %d ranks", n.Collective, n.Collective.Size(int(n.Size), ranks), ranks)
	case Compute:
		what = "compute"
	}
	if n.nameLen == 0 {
		return what
	}
	name := make([]byte, n.nameLen)
	for i := range name {
		name[i] = g.names.get(n.nameAt + i)
	}
	return fmt.Sprintf("%s (%s)", name, what)
}

func numberOrAny(what string, n int64) string {
	if n == Any {
		return "any " + what
	}
	return fmt.Sprint(what, " ", n)
}

// MarshalText returns a digest of the graph, which stands for it in the key of a stored result.
func (g *Graph) MarshalText() ([]byte, error) {
	digest := sha256.New()
	fmt.Fprintln(digest, g.Ranks, g.Protocol, g.Groups)
	if g.Hosts != nil {
		fmt.Fprintln(digest, g.Hosts, g.Partial)
	}
	for id := range ID(g.Len()) {
		n := g.node(id)
		fmt.Fprintln(digest, n, g.Describe(id))
		for e := range g.edgesFrom(&n) {
			fmt.Fprintln(digest, e)
		}
	}
	return fmt.Appendf(nil, "%x", digest.Sum(nil)), g.failure()
}
