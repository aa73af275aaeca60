package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
)

// What a result shows of the links.
const (
	maxHottest  = 10
	maxTrees    = 3
	maxBranches = 3
	maxDepth    = 5
	// minStalled is the percentage below which a link is not said to have waited.
	minStalled = 2
)

func portName(p *link.Port) string { return fmt.Sprintf("%s:%d", p.Place().Node, p.Number) }

// A forest has the links of a run, indexed like its ports, and who waited for whom.
type forest struct {
	run      *run
	links    []Link
	index    map[*link.Port]int
	children [][]int
	// weight adds up the waiting of each link's descendants, and size counts them.
	weight []float64
	size   []int
}

func (r *run) describeLinks(result *Run, end clock.Time) *forest {
	f := &forest{run: r, links: make([]Link, len(r.ports)), index: make(map[*link.Port]int, len(r.ports))}
	// A run that is stuck goes on past its end, and its links go on waiting.
	span, waited := end-r.warmAt(), r.Clock.Now()-r.warmAt()
	order := make([]int, len(r.ports))
	for i, p := range r.ports {
		now, before := p.Usage(), r.observer.before[i]
		f.links[i], order[i] = Link{Busy: percent(now.Busy-before.Busy, span), Stalled: percent(now.Stalled-before.Stalled, waited)}, i
		f.index[&p.Port] = i
		result.Marked += now.Marked - before.Marked
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(f.links[b].Busy, f.links[a].Busy) })
	result.Hottest, result.Congestion = []Link{}, []Tree{}
	for _, i := range order[:min(len(order), maxHottest)] {
		if f.links[i].Busy > 0 {
			result.Hottest = append(result.Hottest, f.named(i))
		}
	}
	roots := f.grow()
	for _, i := range roots[:min(len(roots), maxTrees)] {
		result.Congestion = append(result.Congestion, f.tree(i, maxDepth))
	}
	return f
}

func (f *forest) named(i int) Link {
	l, p := f.links[i], f.run.ports[i]
	l.From, l.To, l.Rate = portName(&p.Port), portName(p.Peer()), p.Rate.String()
	return l
}

// grow hangs each link that waited under the one that it mostly waited for, and returns the
// roots, worst first. Links that wait in a circle have no root.
func (f *forest) grow() (roots []int) {
	count := len(f.links)
	parent, most := slices.Repeat([]int{-1}, count), make([]float64, count)
	for pair, blame := range f.run.observer.blame {
		child, other := f.index[pair[0]], f.index[pair[1]]
		if f.links[child].Stalled >= minStalled && (blame > most[child] || blame == most[child] && other < parent[child]) {
			parent[child], most[child] = other, blame
		}
	}
	f.children, f.weight, f.size = make([][]int, count), make([]float64, count), make([]int, count)
	for child, p := range parent {
		if p >= 0 {
			f.children[p] = append(f.children[p], child)
		}
	}
	for i, p := range parent {
		// A link that waited for no other switch port is held up by its host, or by its own length.
		if p < 0 && (f.children[i] != nil || f.links[i].Stalled >= minStalled) {
			f.weigh(i)
			roots = append(roots, i)
		}
	}
	f.worstFirst(roots)
	return roots
}

func (f *forest) weigh(i int) {
	f.weight[i] = f.links[i].Stalled
	for _, child := range f.children[i] {
		f.weigh(child)
		f.weight[i] += f.weight[child]
		f.size[i] += 1 + f.size[child]
	}
	f.worstFirst(f.children[i])
}

func (f *forest) worstFirst(links []int) {
	slices.SortStableFunc(links, func(a, b int) int { return cmp.Compare(f.weight[b], f.weight[a]) })
}

func (f *forest) tree(i, depth int) Tree {
	t := Tree{Link: f.named(i), Links: f.size[i]}
	for _, child := range f.children[i][:min(len(f.children[i]), maxBranches, depth*maxBranches)] {
		t.Waiting = append(t.Waiting, f.tree(child, depth-1))
	}
	return t
}
