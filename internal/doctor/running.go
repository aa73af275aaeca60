package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/topology"
)

const (
	// A port with fewer errors than fewErrors is reported only while they rise.
	fewErrors = 10
	// saturated is the share of its rate from which a port can be the root of congestion.
	saturated = 0.8
	// shownPorts is how many ports of a congestion tree are named.
	shownPorts = 6
)

func (x *examination) checkManagers(managed []bool) {
	for i, s := range x.Subnets() {
		if !managed[i] {
			x.find("no-manager", firstOf(s), `Start one, with "softib sm start NODE" or opensm on a host.`,
				"no port of its subnet has a subnet manager, so no new link comes up and no fault is routed around")
		}
	}
}

func (x *examination) checkRoutes(reports []*routing.Report) {
	for i, s := range x.Subnets()[:len(reports)] {
		r := reports[i]
		if r.CreditLoop != "" {
			x.find("credit-loop", x.firstNamed(r.CreditLoop, s), "Choose a routing engine that is free of deadlock, such as updn or dfsssp.",
				"the routes can deadlock on this loop: %s", r.CreditLoop)
		}
		if r.Unreachable > 0 {
			x.find("unreachable", x.firstNamed(r.Faults[0], s), `Mend the links that are down. "softib sm check" lists more pairs.`,
				"%d of %d paths fail; for one, %s", r.Unreachable, r.Paths, r.Faults[0])
		}
	}
}

// firstNamed returns the first node or port that a text names.
func (x *examination) firstNamed(text string, s topology.Subnet) topology.Endpoint {
	for word := range strings.FieldsSeq(text) {
		word = strings.TrimRight(word, ":,;")
		if i, err := x.index.Node(word); err == nil {
			return topology.Endpoint{Node: i}
		}
		if ports, err := x.index.Ports(word); err == nil {
			return ports[0]
		}
	}
	return firstOf(s)
}

func (x *examination) endpoint(p *monitor.Port) (at, peer topology.Endpoint, cabled bool) {
	i, _ := x.index.Node(p.Node)
	at = topology.Endpoint{Node: i, Port: p.Number}
	peer, cabled = x.index.Peer(at)
	return at, peer, cabled
}

func (x *examination) checkCounters(live *Live) {
	flapping := map[topology.Endpoint]bool{}
	for i := range live.Ports {
		p := &live.Ports[i]
		at, peer, cabled := x.endpoint(p)
		if !cabled {
			continue
		}
		if p.Latest.Errors > 0 || p.Errors() >= fewErrors {
			x.find("errors", at, "Clean or replace the cable.",
				"on the link from %s: %s; %d of them since the last poll", x.PortName(peer), listCounters(&p.Counters, monitor.ErrorCounters), p.Latest.Errors)
			x.restsOnCounters(at)
		}
		if p.Flaps >= monitor.Flapping && !flapping[peer] {
			flapping[at] = true
			x.find("flapping", at, "Reseat or replace the cable, or disable the port so that routes stay off it.",
				"the link to %s has gone down %d times", x.PortName(peer), p.Flaps)
			x.restsOnCounters(at, peer)
		}
		if n := p.Counters[mad.XmitConstraintErrors] + p.Counters[mad.RcvConstraintErrors]; n > 0 {
			x.find("partition", at, `If the two should talk, put them in one partition, one of them as a full member: see "softib sm partition".`,
				"%d packets were dropped for their P_Key, on the link with %s: %s", n, x.PortName(peer), cmp.Or(live.KeyDrops[at], "the cause is no longer in the log"))
			x.restsOnCounters(at)
		}
	}
}

// listCounters names those of some counters that are not 0.
func listCounters(values *[mad.NumCounters]uint64, counters []mad.Counter) string {
	var list []string
	for _, c := range counters {
		if values[c] > 0 {
			list = append(list, fmt.Sprintf("%v is %d", c, values[c]))
		}
	}
	return strings.Join(list, ", ")
}

// checkCongestion finds each switch port that sends at full rate without waiting, while
// the ports that feed its switch wait, and follows the waiting back to its sources.
func (x *examination) checkCongestion(ports []monitor.Port) {
	feeding := map[int][]topology.Endpoint{}
	for i := range ports {
		if at, peer, cabled := x.endpoint(&ports[i]); cabled && ports[i].Latest.Waiting >= monitor.Congested {
			feeding[peer.Node] = append(feeding[peer.Node], at)
		}
	}
	for i := range ports {
		p := &ports[i]
		at, peer, cabled := x.endpoint(p)
		if !cabled || x.Nodes[at.Node].Kind != topology.Switch || p.Utilisation() < saturated || p.Latest.Waiting >= monitor.Congested {
			continue
		}
		var tree []string
		for queue, seen := []int{at.Node}, map[int]bool{at.Node: true}; len(queue) > 0; queue = queue[1:] {
			for _, e := range feeding[queue[0]] {
				if tree = append(tree, x.PortName(e)); !seen[e.Node] && x.Nodes[e.Node].Kind == topology.Switch {
					seen[e.Node], queue = true, append(queue, e.Node)
				}
			}
		}
		if n := len(tree); n > 0 {
			if n > shownPorts {
				tree = slices.Replace(tree, shownPorts, n, fmt.Sprintf("and %d more", n-shownPorts))
			}
			x.find("congestion", at, "Send less to it, turn on congestion control, or give the other traffic a lane of its own.",
				"it is the root of a congestion tree: it sends to %s at %.0f%% of its rate, and these wait for credits behind it: %s",
				x.PortName(peer), 100*p.Utilisation(), strings.Join(tree, ", "))
		}
	}
}

func (x *examination) checkParts(boards []monitor.Board) {
	for _, b := range boards {
		i, _ := x.index.Node(b.Node)
		for _, s := range b.Sensors {
			switch at := (topology.Endpoint{Node: i}); {
			case s.Failed && s.Kind == mad.SensorTemperature:
				x.find("part", at, "Check its fans and the air flow.", "temperature%d reads %d °C, which is above its limit", s.Number, s.Reading)
			case s.Failed:
				x.find("part", at, fmt.Sprintf("Replace the %v, before another fails.", s.Kind), "%v%d has failed (serial number %s)", s.Kind, s.Number, b.SerialNumber)
			}
		}
	}
}
