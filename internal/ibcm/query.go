package ibcm

import (
	"errors"
	"fmt"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// The ways in which a question to the subnet administrator fails, besides a mad.StatusError.
var (
	ErrPortDown = errors.New("the port is not active")
	ErrNoAnswer = errors.New("the subnet administrator does not answer")
)

const (
	// queryTries is how often a query is sent within its timeout.
	queryTries     = 4
	defaultTimeout = 4 * time.Second
)

// A Query is a question to the subnet administrator that is under way.
type Query struct {
	port *Port
	call madport.Call
	fail link.Work
	over bool
}

// Cancel ends q without its callback. A nil Query may be cancelled.
func (q *Query) Cancel() {
	if q != nil {
		q.over = true
		q.port.agent.Cancel(&q.call)
	}
}

// ask sends record to the administrator, and fills it from the answer. done never runs inside ask.
func (p *Port) ask(m mad.MAD, record mad.Attribute, timeout time.Duration, done func(error)) *Query {
	if timeout <= 0 {
		timeout = defaultTimeout
	}
	mad.Encode(m.Data(), record)
	q := &Query{port: p}
	q.call = madport.Call{
		To: p.agent.Port().Manager(), MAD: m, Timeout: timeout / queryTries, Retries: queryTries - 1,
		Done: func(_ *madport.Call, answer *madport.Message) {
			if answer == nil {
				done(ErrNoAnswer)
				return
			}
			mad.Decode(answer.MAD.Data(), record)
			done(answer.MAD.Status().Err())
		},
	}
	err := ErrPortDown
	if p.State == link.Active {
		err = p.agent.Start(&q.call)
	}
	if err != nil {
		q.fail.Run = func() {
			if !q.over {
				done(err)
			}
		}
		p.Env.Schedule(&q.fail)
	}
	return q
}

func question(method mad.Method, attr mad.AttrID, mask uint64) mad.MAD {
	m := mad.New(mad.ClassSA, method, attr, 0)
	m.SetComponentMask(mask)
	return m
}

// A PathQuery says which path is wanted. Only DGID must be set.
type PathQuery struct {
	SGID, DGID wire.GID
	PKey       wire.PKey
	// ServiceID and QoSClass let the manager's policy choose the service level.
	ServiceID uint64
	QoSClass  uint16
	Timeout   time.Duration
}

// FindPath asks the administrator for a reversible path from p.
func (p *Port) FindPath(q PathQuery, done func(Route, error)) *Query {
	record := mad.PathRecord{ServiceID: q.ServiceID, SGID: q.SGID, DGID: q.DGID}
	record.Reversible, record.NumbPath, record.PKey, record.QoSClass = true, 1, q.PKey, q.QoSClass
	if q.SGID == (wire.GID{}) {
		record.SGID = p.GID(0)
	}
	mask := mad.PathSGID | mad.PathDGID | mad.PathReversible | mad.PathNumbPath
	if q.PKey != 0 {
		mask |= mad.PathPKey
	}
	if q.ServiceID != 0 {
		mask |= mad.PathServiceID
	}
	if q.QoSClass != 0 {
		mask |= mad.PathQoSClass
	}
	return p.ask(question(mad.MethodGet, mad.AttrPathRecord, mask), &record, q.Timeout, func(err error) {
		if err != nil {
			err = fmt.Errorf("no path to %v: %w", q.DGID, err)
			p.explain("%v", err)
			done(Route{}, err)
			return
		}
		done(Route{Port: p, Path: PathOf(&record)}, nil)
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
