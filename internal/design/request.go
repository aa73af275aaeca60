package design

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/softib/softib/topology"
)

// A Request is what the fabric must do, and what it is built from.
type Request struct {
	Nodes int
	// Ports is the size of a switch chip.
	Ports int
	// Blocking is the most host cables for each uplink of a leaf.
	Blocking float64
	// Director, if not zero, is the ports of the chassis that take the place of spines.
	Director int
	Site
}

// ParseBlocking reads a ratio such as "2", "2:1" or "3:2".
func ParseBlocking(text string) (float64, error) {
	first, second, two := strings.Cut(text, ":")
	if !two {
		second = "1"
	}
	down, err := strconv.ParseFloat(strings.TrimSpace(first), 64)
	up, err2 := strconv.ParseFloat(strings.TrimSpace(second), 64)
	if err != nil || err2 != nil || !(down > 0 && up > 0) || math.IsInf(down+up+down/up, 0) {
		return 0, fmt.Errorf("%q is not a blocking ratio: want hosts to uplinks, such as 2 or 2:1", text)
	}
	if down < up {
		return 0, fmt.Errorf("a blocking ratio of %s gives a leaf more uplinks than hosts: write the hosts first, as in %v:%v, or 1 for no blocking", text, up, down)
	}
	return down / up, nil
}

func (r Request) check() error {
	const fewestPorts = 2
	half := r.Ports / 2
	switch {
	case r.Nodes < 1:
		return fmt.Errorf("a fabric needs at least 1 node, not %d", r.Nodes)
	case r.Ports < fewestPorts || r.Ports > topology.MaxPorts:
		return fmt.Errorf("a switch chip has %d to %d ports, not %d: for a larger chassis, give its chips' size and --director",
			fewestPorts, topology.MaxPorts, r.Ports)
	case r.blocking().Check() != nil:
		return r.blocking().Check()
	case r.Director != 0 && (r.Director%half != 0 || r.Director <= r.Ports || r.Director > r.Ports*half):
		nearest := min(max((r.Director+half/2)/half, r.Ports/half+1), r.Ports) * half
		return fmt.Errorf("a director of %d-port chips has %d ports on each line card, more than %[1]d in all and at most %[3]d, so not %[4]d: the nearest is --director %[5]d",
			r.Ports, half, r.Ports*half, r.Director, nearest)
	}
	return r.Site.check()
}

func (r Request) works() bool {
	if r.check() != nil || r.Nodes > topology.MaxLIDs {
		return false
	}
	_, ok := r.solve()
	return ok
}

// impossible says why a request has no shape, and which one change gives it one.
func (r Request) impossible() error {
	fewer := r
	for low, high := 1, min(r.Nodes, topology.MaxLIDs); low < high; {
		if fewer.Nodes = (low + high + 1) / 2; fewer.works() {
			low = fewer.Nodes
		} else {
			high = fewer.Nodes - 1
		}
		fewer.Nodes = low
	}
	nearest := []string{fmt.Sprintf("--nodes %d", fewer.Nodes)}
	for larger := r; larger.Ports < topology.MaxPorts; {
		if larger.Ports++; larger.Ports%2 == 0 && larger.works() {
			nearest = append(nearest, fmt.Sprintf("--ports %d", larger.Ports))
			break
		}
	}
	for blocked := r; blocked.Blocking < float64(r.Ports); {
		if blocked.Blocking = math.Floor(blocked.Blocking) + 1; blocked.works() {
			nearest = append(nearest, fmt.Sprintf("--blocking %v", blocked.Blocking))
			break
		}
	}
	return fmt.Errorf("%d nodes do not fit: %s. The nearest that works is %s", r.Nodes, r.limit(fewer.Nodes), strings.Join(nearest, ", or "))
}

// limit names what bounds the request at most nodes.
func (r Request) limit(most int) string {
	down := r.blocking().MostHosts(r.Ports)
	parts, capacity := fmt.Sprintf("three levels of %d-port switches", r.Ports), down*r.Ports*(r.Ports/2)
	if r.Director != 0 {
		parts, capacity = fmt.Sprintf("%d-port leaves under %d-port directors", r.Ports, r.Director), down*r.Director
	}
	if most < capacity {
		return fmt.Sprintf("a subnet has %d LIDs, and each node and each switch takes one", topology.MaxLIDs)
	}
	return fmt.Sprintf("%s at %s hold at most %d", parts, Ratio(r.Blocking), most)
}

// Ratio returns a blocking ratio as in "2:1".
func Ratio(blocking float64) string { return fmt.Sprintf("%.3g:1", blocking) }
