package sa

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A PathQuery says which path is wanted. Only DGID must be set: the rest counts unless it is zero.
type PathQuery struct {
	// SGID is by default the first of the client's port.
	SGID, DGID wire.GID
	PKey       wire.PKey
	SL         wire.SL
	// ServiceID and QoSClass let the manager's policy choose the service level.
	ServiceID uint64
	QoSClass  uint16
	// Reversible asks for a path on which the other end can answer.
	Reversible bool
}

// FindPath asks for one path.
func (c Client) FindPath(q PathQuery, done func(*mad.PathRecord, error)) *Query {
	record := &mad.PathRecord{
		ServiceID: q.ServiceID, SGID: cmp.Or(q.SGID, c.Agent.Port().GID(0)), DGID: q.DGID,
		PathTerms: mad.PathTerms{Reversible: q.Reversible, NumbPath: 1, PKey: q.PKey, SL: q.SL, QoSClass: q.QoSClass},
	}
	mask := mad.PathSGID | mad.PathDGID | mad.PathNumbPath |
		bitIf(q.PKey != 0, mad.PathPKey) | bitIf(q.SL != 0, mad.PathSL) | bitIf(q.ServiceID != 0, mad.PathServiceID) |
		bitIf(q.QoSClass != 0, mad.PathQoSClass) | bitIf(q.Reversible, mad.PathReversible)
	return c.Ask(mad.MethodGet, mad.AttrPathRecord, mask, record, func(err error) { done(record, err) })
}

func bitIf(given bool, bit uint64) uint64 {
	if given {
		return bit
	}
	return 0
}

// AllPaths asks for the paths from the port's base LID to each LID that it may reach.
func (c Client) AllPaths(done func([]*mad.PathRecord, error)) *Query {
	const mostPaths = 127
	port := c.Agent.Port()
	want := mad.PathRecord{SGID: port.GID(0), SLID: port.LID, PathTerms: mad.PathTerms{NumbPath: mostPaths}}
	request := Request(mad.MethodGetTable, mad.AttrPathRecord, mad.PathSGID|mad.PathSLID|mad.PathNumbPath, &want)
	return c.Send(request, func(response mad.MAD, err error) { done(slices.Collect(Records[mad.PathRecord](response)), err) })
}
