package doctor

import (
	"fmt"
	"strings"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/internal/survey"
	"github.com/softib/softib/topology"
)

// The counters that are the evidence of each kind of finding, besides monitor.ErrorCounters.
var (
	downedCounters     = []mad.Counter{mad.LinkDowned}
	constraintCounters = []mad.Counter{mad.XmitConstraintErrors, mad.RcvConstraintErrors}
	discardCounters    = []mad.Counter{mad.XmitDiscards, mad.RcvSwitchRelayErrors}
)

// fewDiscards allows for the packets that were under way when a link or a host went down.
const fewDiscards = 100

func sumOf(values *survey.Values, counters []mad.Counter) (n uint64) {
	for _, c := range counters {
		if values != nil {
			n += min(values[c], 1<<60)
		}
	}
	return n
}

func timesDowned(p *survey.Port) uint64 {
	if p.Counters == nil {
		return 0
	}
	return p.Totals[mad.LinkDowned]
}

// isHigh reports whether counters have reached a limit, or are rising.
func isHigh(p *survey.Port, counters []mad.Counter, limit uint64) bool {
	return sumOf(&p.Totals, counters) >= limit || sumOf(p.Rise, counters) > 0
}

// describeCounters gives the values of some counters and, if there are two readings, their rate.
func describeCounters(p *survey.Port, counters []mad.Counter) string {
	text := listCounters(&p.Totals, counters)
	switch rise, seconds := sumOf(p.Rise, counters), p.Interval.Seconds(); {
	case p.Rise == nil:
		return text
	case rise == 0:
		return fmt.Sprintf("%s; none in the last %.1f s", text, seconds)
	default:
		return fmt.Sprintf("%s; %d in the last %.1f s, which is %.3g a second", text, rise, seconds, float64(rise)/seconds)
	}
}

// checkRecordedCounters reads the counters in a real cluster's files.
func (x *examination) checkRecordedCounters(c *survey.Cluster) {
	var samples []monitor.Port
	flapping := map[topology.Endpoint]bool{}
	for at, p := range c.Ports {
		link, cabled := x.index.LinkAt(at)
		if p.Counters == nil || !cabled {
			continue
		}
		peer := x.Links[link].Other(at)
		if isHigh(p, monitor.ErrorCounters, fewErrors) {
			x.find("errors", at, "Clean or replace the cable.", "on the link from %s: %s", x.PortName(peer), describeCounters(p, monitor.ErrorCounters))
			x.restsOnRecordedCounters(at)
		}
		if x.isFlapping(c, at, peer) && !flapping[peer] {
			flapping[at] = true
			x.find("flapping", at, "Reseat or replace the cable, or disable the port so that routes stay off it.",
				"the link to %s has gone down: %s", x.PortName(peer), describeCounters(p, downedCounters))
			x.restsOnRecordedCounters(at, peer)
		}
		if isHigh(p, constraintCounters, 1) {
			x.find("partition", at, "If the two ends should talk, put them in one partition, one of them as a full member.",
				"packets were dropped for their P_Key, on the link with %s: %s", x.PortName(peer), describeCounters(p, constraintCounters))
			x.restsOnRecordedCounters(at)
		}
		if isHigh(p, discardCounters, fewDiscards) {
			x.find("discards", at, "Look for a link that was down, a host that has stalled, or routes that lead nowhere.",
				"packets were dropped, on the link with %s: %s", x.PortName(peer), describeCounters(p, discardCounters))
			x.restsOnRecordedCounters(at)
		}
		if rate := x.Links[link].Rate; p.Rise != nil {
			sample := monitor.Port{Node: x.Nodes[at.Node].Name, Number: at.Port, Rate: rate, Latest: monitor.SampleOf(p.Rise, p.Interval.Seconds(), rate)}
			if sample.Latest.Waiting >= monitor.Congested || sample.Utilisation() >= saturated {
				samples = append(samples, sample)
			}
		}
	}
	x.checkCongestion(samples)
}

// isFlapping allows for restarts of a host. A switch counts each one, but the adapter's own counter starts again from 0.
func (x *examination) isFlapping(c *survey.Cluster, at, peer topology.Endpoint) bool {
	p, far := c.Port(at), c.Port(peer)
	if x.Nodes[peer.Node].Kind == topology.Adapter && far.Counters != nil && timesDowned(far) == 0 {
		return sumOf(p.Rise, downedCounters) >= monitor.Flapping
	}
	return timesDowned(p) >= monitor.Flapping || sumOf(p.Rise, downedCounters) > 0 && !p.State.IsDown()
}

// restsOnRecordedCounters is restsOnCounters for a real cluster.
func (x *examination) restsOnRecordedCounters(ports ...topology.Endpoint) {
	var commands []string
	for _, e := range ports {
		commands = append(commands, fmt.Sprintf(`"perfquery -R -G %v %d"`, x.Nodes[e.Node].PortGUID(e.Port), e.Port))
	}
	x.resetBy(strings.Join(commands, " and "), ports)
}
