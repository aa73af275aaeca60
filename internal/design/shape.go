package design

import (
	"github.com/softib/softib/internal/config/generate"
	"github.com/softib/softib/topology"
)

// A bundle joins each switch of a lower level to each of some upper switches.
type bundle struct {
	switches int // upper ones
	cables   int // to each
}

func (b bundle) uplinks() int { return b.switches * b.cables }

// join returns the fewest upper switches that give each of some lower ones from least
// to most uplinks, the same number to each. An upper switch has room for ports cables.
func join(lower, least, most, ports int) (best bundle, ok bool) {
	for cables := 1; cables <= min(ports/lower, least); cables++ {
		if b := (bundle{generate.CeilDiv(least, cables), cables}); b.uplinks() <= most && (!ok || b.switches < best.switches) {
			best, ok = b, true
		}
	}
	return best, ok
}

// A shape is a fabric as numbers. It is one of:
//   - one switch or director, with no leaves;
//   - leaves under spines, which are chips or directors;
//   - pods of leaves under spines, with spine s of each pod under core group s.
type shape struct {
	hosts, hostsPerLeaf int
	leaves, pods        int
	spines              bundle // of one pod
	cores               bundle // of one group
	director            *director
}

// A director is a chassis that holds a non-blocking two-level Clos.
type director struct {
	ports     int    // outside, when full
	lineCards int    // that are fitted, each one chip with half its ports outside
	fabric    bundle // the chips behind them
}

func (s shape) leavesPerPod() int { return generate.CeilDiv(s.leaves, s.pods) }
func (s shape) spineCount() int   { return s.pods * s.spines.switches }
func (s shape) coreCount() int    { return s.spines.switches * s.cores.switches }

func (s shape) chips() int {
	perSpine := 1
	if s.director != nil {
		perSpine = s.director.lineCards + s.director.fabric.switches
	}
	if s.leaves == 0 {
		return perSpine
	}
	return s.leaves + s.spineCount()*perSpine + s.coreCount()
}

func (s shape) switchCables() int {
	return s.leaves*s.spines.uplinks() + s.spineCount()*s.cores.uplinks()
}

// cheaper prefers fewer chips, and then fewer cables.
func (s shape) cheaper(than shape) bool {
	return s.chips() < than.chips() || s.chips() == than.chips() && s.switchCables() < than.switchCables()
}

func (r Request) blocking() generate.Blocking { return generate.Blocking(r.Blocking) }

// solve returns the cheapest shape with the fewest levels. Blocking is only at the leaves.
func (r Request) solve() (shape, bool) {
	if r.Nodes <= r.Ports && r.Director == 0 {
		return shape{hosts: r.Nodes}, true
	}
	if r.Nodes <= r.Director {
		return shape{hosts: r.Nodes, director: r.director(r.Nodes)}, true
	}
	mostDown := r.blocking().MostHosts(r.Ports)
	leaves := generate.CeilDiv(r.Nodes, mostDown)
	for _, try := range []func(shape, int) []shape{r.twoLevels, r.threeLevels} {
		var best shape
		for down := generate.CeilDiv(r.Nodes, leaves); down <= mostDown; down++ {
			up := r.blocking().Uplinks(down)
			for _, s := range try(shape{hosts: r.Nodes, hostsPerLeaf: down, leaves: leaves, pods: 1}, up) {
				if s.hosts+s.chips() <= topology.MaxLIDs && (best.hosts == 0 || s.cheaper(best)) {
					best = s
				}
			}
		}
		if best.hosts != 0 {
			return best, true
		}
	}
	return shape{}, false
}

func (r Request) twoLevels(s shape, up int) []shape {
	var ok bool
	if s.spines, ok = join(s.leaves, up, r.Ports-s.hostsPerLeaf, max(r.Ports, r.Director)); !ok {
		return nil
	}
	if r.Director != 0 {
		s.director = r.director(s.leaves * s.spines.cables)
	}
	return []shape{s}
}

// threeLevels tries each number of pods. A spine has as many cables up as down.
func (r Request) threeLevels(s shape, up int) (found []shape) {
	for s.pods = 2; s.pods <= r.Ports && r.Director == 0; s.pods++ {
		var ok bool
		if (s.pods-1)*s.leavesPerPod() >= s.leaves { // the last pod would be empty
			continue
		}
		if s.spines, ok = join(s.leavesPerPod(), up, r.Ports-s.hostsPerLeaf, r.Ports/2); !ok {
			continue
		}
		down := s.leavesPerPod() * s.spines.cables
		if s.cores, ok = join(s.pods, down, r.Ports-down, r.Ports); ok {
			found = append(found, s)
		}
	}
	return found
}

// director returns a chassis with the line cards for some cables.
func (r Request) director(cables int) *director {
	half := r.Ports / 2
	fabric, _ := join(r.Director/half, half, r.Ports-half, r.Ports) // the request's check leaves room
	return &director{ports: r.Director, lineCards: generate.CeilDiv(cables, half), fabric: fabric}
}
