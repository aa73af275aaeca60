package survey

import (
	"strings"
	"time"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/monitor"
)

// Values has a value for each counter.
type Values = [mad.NumCounters]uint64

// Counters are those of one port.
type Counters struct {
	// Totals has the latest values. Of files with no time, it has the greatest.
	Totals Values
	// Rise is how much each grew in Interval, between the two latest readings that have a time. Without two, it is nil.
	Rise     *Values
	Interval time.Duration

	// latest is the latest reading that has a time. It is Totals, unless a file with no time has greater values.
	latest *Values
	readAt time.Time
}

func (p *Port) noteCounters(values Values, at time.Time) {
	if p.Counters == nil {
		p.Counters = new(Counters)
	}
	switch c := p.Counters; {
	case at.IsZero():
		if c.latest == &c.Totals {
			c.latest = new(c.Totals)
		}
		c.raiseTo(&values)
	case c.latest == nil && c.Totals == Values{}:
		c.Totals, c.latest, c.readAt = values, &c.Totals, at
	case c.latest == nil:
		c.latest, c.readAt = new(values), at
		c.raiseTo(&values)
	case at.After(c.readAt):
		c.Rise, c.Interval = monitor.Rise(c.latest, &values), at.Sub(c.readAt)
		c.Totals, c.latest, c.readAt = values, &c.Totals, at
	case at.Before(c.readAt) && (c.Rise == nil || c.readAt.Sub(at) < c.Interval):
		c.Rise, c.Interval = monitor.Rise(&values, c.latest), c.readAt.Sub(at)
	}
}

func (c *Counters) raiseTo(values *Values) {
	for i, v := range values {
		c.Totals[i] = max(c.Totals[i], v)
	}
}

// namedCounters has the counters by the lower case of the names that perfquery prints, and of those that it printed before 2011.
var namedCounters = func() map[string]mad.Counter {
	names := map[string]mad.Counter{
		"symbolerrors": mad.SymbolErrors, "linkrecovers": mad.LinkErrorRecoveries, "linkdowned": mad.LinkDowned, "rcverrors": mad.RcvErrors,
		"rcvremotephyserrors": mad.RcvRemotePhysicalErrors, "rcvswrelayerrors": mad.RcvSwitchRelayErrors, "xmtdiscards": mad.XmitDiscards,
		"xmtconstrainterrors": mad.XmitConstraintErrors, "rcvconstrainterrors": mad.RcvConstraintErrors,
		"linkintegrityerrors": mad.LocalLinkIntegrityErrors, "excbufoverrunerrors": mad.ExcessiveBufferOverruns,
		"xmtdata": mad.XmitData, "rcvdata": mad.RcvData, "xmtpkts": mad.XmitPackets, "rcvpkts": mad.RcvPackets, "xmtwait": mad.XmitWait,
	}
	for c := range mad.NumCounters {
		names[strings.ToLower(c.String())] = c
	}
	return names
}()

// counterNames remembers which counter each name of a file stands for. NumCounters stands for none.
type counterNames map[string]mad.Counter

// values takes the greater value where a file has a counter twice: ibdiagnet adds Ext or Extended to the name of the wider one.
func (known counterNames) values(counters []dump.Counter) (values Values) {
	for _, from := range counters {
		c, found := known[from.Name]
		if !found {
			if c, found = namedCounters[strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(from.Name), "extended"), "ext")]; !found {
				c = mad.NumCounters
			}
			known[from.Name] = c
		}
		if c < mad.NumCounters {
			values[c] = max(values[c], from.Value)
		}
	}
	return values
}
