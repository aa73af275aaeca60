package nexthop

import (
	"errors"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/sa"
)

const (
	// An answer is used for so long before it is asked for again; a refusal for less.
	answerLife, refusalLife = 250 * clock.Millisecond, 20 * clock.Millisecond
	queryTimeout            = time.Second
	// maxEntries bounds a table, and maxHeld the bytes that wait in it for answers.
	maxEntries = 1 << 16
	maxHeld    = 16 << 20
	// classToSL leaves the top three bits of a traffic class, its precedence.
	classToSL = 5
)

// A Table holds the next hops from one end port.
type Table struct {
	port    *madport.Port
	admin   sa.Client
	entries map[key]*entry
	held    int
}

type key struct {
	gid       wire.GID
	partition wire.PKey
	class     uint8
}

type entry struct {
	key
	// lid is 0 if there is no path, or no answer yet.
	lid     wire.LID
	sl      wire.SL
	expires clock.Time
	query   *sa.Query
	waiting []*link.Train
}

// New returns an empty table for a port whose node has its agents.
func New(p *node.Port) *Table {
	t := &Table{port: madport.Of(p), entries: map[key]*entry{}}
	t.admin = sa.NewClient(t.port, queryTimeout)
	p.Watch(func(node.Change) { clear(t.entries) })
	return t
}

// Send takes over a train with a GRH, gives it a new LRH and sends it. While an answer
// is being renewed, the old one serves.
func (t *Table) Send(train *link.Train) {
	k := key{train.DGID, train.PKey.Base(), train.TrafficClass}
	e := t.entries[k]
	if e == nil {
		if len(t.entries) >= maxEntries {
			clear(t.entries)
		}
		e = &entry{key: k}
		t.entries[k] = e
	}
	if !e.query.UnderWay() && t.port.Now() >= e.expires && t.port.State == link.Active {
		t.ask(e, true)
	}
	switch {
	case e.lid != 0 || !e.query.UnderWay():
		t.forward(e, train)
	case t.held >= maxHeld:
		t.port.Drop(train, link.XmitDiscards, why.Overflow, "too much waits for the subnet administrator to name the way to %v", e.gid)
	default:
		// The copy holds no credits, which the answer may need.
		t.held += train.WireLen()
		e.waiting = append(e.waiting, train.Clone())
		train.Free()
	}
}

func (t *Table) forward(e *entry, train *link.Train) {
	switch p := t.port; {
	case e.lid != 0:
		train.DLID, train.SLID, train.SL = e.lid, p.LID, e.sl
		p.Trunk().SendData(0, train)
	case e.gid.IsMulticast():
		train.Free() // the group has no members in this subnet
	default:
		p.Drop(train, link.XmitDiscards, why.NoRoute, "the subnet administrator knows no path to GID %v in partition %#04x", e.gid, uint16(e.partition))
	}
}

// ask asks for a path. With ownSL it asks for the SL that the traffic class maps to, and
// if the manager's policy has another, or the group has, asks again and takes that.
func (t *Table) ask(e *entry, ownSL bool) {
	want := sa.PathQuery{DGID: e.gid, PKey: e.partition | ^wire.DefaultPKey.Base(), QoSClass: uint16(e.class)}
	if ownSL {
		want.SL = wire.SL(e.class >> classToSL)
	}
	e.query = t.admin.FindPath(want, func(path *mad.PathRecord, err error) {
		var refusal mad.StatusError
		switch {
		case err == nil:
			t.settle(e, path.DLID, path.SL)
		case !errors.As(err, &refusal):
			t.settle(e, e.lid, e.sl)
		case want.SL != 0:
			t.ask(e, false)
		default:
			t.settle(e, 0, 0)
		}
	})
}

func (t *Table) settle(e *entry, lid wire.LID, sl wire.SL) {
	if t.port.HasLID(lid) {
		lid = 0
	}
	e.lid, e.sl, e.expires = lid, sl, t.port.Now()+answerLife
	if lid == 0 {
		e.expires = t.port.Now() + refusalLife
	}
	for _, train := range e.waiting {
		t.held -= train.WireLen()
		t.forward(e, train)
	}
	e.waiting = nil
}
