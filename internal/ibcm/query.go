package ibcm

import (
	"cmp"
	"fmt"
	"time"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/sa"
)

// queryTimeout is how long a query to the subnet administrator waits, unless its caller says otherwise.
const queryTimeout = 4 * time.Second

func (p *Port) administrator(timeout time.Duration) sa.Client {
	return sa.Client{Agent: p.agent, Timeout: cmp.Or(max(timeout, 0), queryTimeout)}
}

// FindPath asks the administrator for a reversible path from p. A timeout of 0 stands for the default.
func (p *Port) FindPath(q sa.PathQuery, timeout time.Duration, done func(Route, error)) *sa.Query {
	q.Reversible = true
	return p.administrator(timeout).FindPath(q, func(record *mad.PathRecord, err error) {
		if err != nil {
			err = fmt.Errorf("no path to %v: %w", q.DGID, err)
			p.explain("%v", err)
			done(Route{}, err)
			return
		}
		done(Route{Port: p, Path: PathOf(record)}, nil)
	})
}

// PathOf returns the path that a record describes.
func PathOf(r *mad.PathRecord) Path {
	return Path{
		SGID: r.SGID, DGID: r.DGID, SLID: r.SLID, DLID: r.DLID, FlowLabel: r.FlowLabel, PKey: r.PKey, SL: r.SL,
		MTU: r.MTU, Rate: uint8(r.Rate), TrafficClass: r.TClass, HopLimit: r.HopLimit, PacketLife: r.PacketLifeTime,
	}
}

// Record returns p as the administrator would state it.
func (p *Path) Record() mad.PathRecord {
	return mad.PathRecord{DGID: p.DGID, SGID: p.SGID, DLID: p.DLID, SLID: p.SLID, PathTerms: mad.PathTerms{
		FlowLabel: p.FlowLabel, HopLimit: p.HopLimit, TClass: p.TrafficClass, Reversible: true, NumbPath: 1, PKey: p.PKey, SL: p.SL,
		MTUSelector: mad.SelectExactly, RateSelector: mad.SelectExactly, LifeSelector: mad.SelectExactly,
		MTU: p.MTU, Rate: mad.RateCode(p.Rate), PacketLifeTime: p.PacketLife,
	}}
}
