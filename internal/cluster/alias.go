package cluster

import (
	"slices"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/sa"
)

const (
	aliasTimeout = 800 * time.Millisecond
	// aliasPause is the wait before a refused claim is made again.
	aliasPause = clock.Second
)

// An aliasClaim asks the subnet administrator to put a guest's GUID in one entry of a port's GUID
// table. It asks again whenever the port becomes active or gets a new manager.
type aliasClaim struct {
	cluster *Cluster
	port    *madport.Port
	admin   sa.Client
	index   int
	guid    wire.GUID

	released bool
	// next is the claim on the same GUID that waits for this one's release.
	next  *aliasClaim
	query *sa.Query
	work  link.Work
	pause clock.Timer
	stop  func()
}

func (c *Cluster) claimAlias(p *node.Port, index int, guid wire.GUID, previous *aliasClaim) *aliasClaim {
	a := &aliasClaim{cluster: c, port: madport.Of(p), index: index, guid: guid}
	a.admin = sa.NewClient(a.port, aliasTimeout)
	a.work.Run, a.pause.Fire = a.ask, a.ask
	a.stop = p.Watch(func(change node.Change) {
		if change == node.BecameActive || change == node.ManagerChanged || change == node.Reregister {
			c.Schedule(&a.work)
		}
	})
	c.claims = append(c.claims, a)
	if previous != nil && previous.isBusy() {
		previous.next = a
	} else {
		a.ask()
	}
	return a
}

func (a *aliasClaim) isBusy() bool { return a.query.UnderWay() }

// release gives the entry up, as soon as the port can say so.
func (a *aliasClaim) release() {
	a.released = true
	a.ask()
}

func (a *aliasClaim) ask() {
	a.query.Cancel()
	a.cluster.Clock.Stop(&a.pause)
	if a.port.State != link.Active {
		if a.released {
			a.end()
		}
		return
	}
	record, method := mad.GUIDInfoRecord{LID: a.port.LID}, mad.MethodSet
	entry := a.index % len(record.Table)
	record.Block, record.Table[entry] = uint8(a.index/len(record.Table)), a.guid
	if a.released {
		method = mad.MethodDelete
	}
	a.query = a.admin.Ask(method, mad.AttrGUIDInfoRecord, mad.GUIDInfoLID|mad.GUIDInfoBlock|mad.GUIDInfoFirst<<entry, &record, a.answered)
}

func (a *aliasClaim) answered(error) {
	a.cluster.managerEvent.Wake()
	switch {
	case a.released:
		a.end()
	case a.port.GUID(a.index) != a.guid:
		a.cluster.Clock.After(&a.pause, aliasPause)
	}
}

func (a *aliasClaim) end() {
	a.stop()
	a.admin.Agent.Close()
	a.cluster.claims = slices.DeleteFunc(a.cluster.claims, func(other *aliasClaim) bool { return other == a })
	if a.next != nil {
		a.next.ask()
	}
}
