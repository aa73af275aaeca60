package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// GetEvents lists recent drops and failures, in the order in which each last happened.
var GetEvents = api.View("why", "List recent drops and failed requests, with their causes", gatherEvents, (*Service).ownEvents)

// EventKinds are the kinds of Event.
var EventKinds = []why.Kind{why.Drop, why.NAK, why.Retry, why.Failure, why.Refusal, why.Warning}

// An EventQuery chooses events. The zero EventQuery chooses all.
type EventQuery struct {
	// Node keeps what happened at a host or node, or to a packet from or to it.
	Node string   `json:"node,omitempty"`
	Kind why.Kind `json:"kind,omitempty"`
	// Limit keeps only the latest so many.
	Limit int `json:"limit,omitempty"`
}

// An Event is one thing that went wrong, Count times, most recently at Time.
type Event struct {
	Time  time.Time `json:"time"`
	Kind  why.Kind  `json:"kind"`
	Count int       `json:"count"`
	// Place puts Node, Host, Port and QP into words.
	Place string `json:"place"`
	Node  string `json:"node"`
	Host  string `json:"host,omitempty"`
	Port  int    `json:"port,omitempty"`
	QP    uint32 `json:"qp,omitempty"`
	// Reason is a fixed word for the cause of a drop. Cause is a sentence, whose words may change.
	Reason why.Reason `json:"reason,omitempty"`
	Cause  string     `json:"cause"`
	// From and To name the ends of the packet concerned, by who has their LIDs now.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// gatherEvents first lets every part name the LIDs of the others.
func gatherEvents(ctx context.Context, parts api.Parts[EventQuery, []Event], q EventQuery) ([]Event, error) {
	peers.ShareLIDs(ctx, parts.Server)
	list, err := api.Gather(ctx, parts, q)
	return q.latest(list), err
}

func (q EventQuery) latest(list []Event) []Event {
	slices.SortStableFunc(list, func(a, b Event) int { return a.Time.Compare(b.Time) })
	if q.Limit > 0 {
		return list[max(len(list)-q.Limit, 0):]
	}
	return list
}

func (svc *Service) ownEvents(_ context.Context, q EventQuery) ([]Event, error) {
	if q.Kind != "" && !slices.Contains(EventKinds, q.Kind) {
		return nil, fmt.Errorf("%q is not a kind of event: want drop, nak, retry, failure, refusal or warning", q.Kind)
	}
	wanted := map[string]bool{}
	if q.Node != "" {
		nodes, err := fabric.Locked(svc.Fabric, func() ([]*node.Base, error) { return svc.Find.Nodes(q.Node) })
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			wanted[n.Info.Name] = true
		}
	}
	var (
		recorded []why.Event
		owners   lidOwners
	)
	svc.Fabric.Do(func() { recorded, owners = svc.Fabric.Why.Events(), svc.lidOwners() })

	var list []Event
	for _, e := range recorded {
		concerned := q.Node == "" || wanted[e.Node] || wanted[owners.node(e.From)] || wanted[owners.node(e.To)]
		if concerned && (q.Kind == "" || q.Kind == e.Kind) {
			list = append(list, Event{
				Time: svc.Fabric.WallTime(e.Time), Kind: e.Kind, Count: e.Count, Place: e.Place.String(),
				Node: e.Node, Host: e.Host, Port: e.Port, QP: uint32(e.QP), Reason: e.Reason, Cause: e.Cause,
				From: owners.describe(e.From), To: owners.describe(e.To),
			})
		}
	}
	return q.latest(list), nil
}

// lidOwners holds the node that has each LID. It is nil for one that separate subnets both use.
type lidOwners map[wire.LID]*topology.Node

func (svc *Service) lidOwners() lidOwners {
	owners := lidOwners{}
	for _, n := range svc.Find.PhysicalNodes() {
		for _, p := range n.Ports {
			if p == nil || p.LID == 0 || p != p.EndPort() {
				continue
			}
			for offset := range wire.LID(1) << p.LMC {
				owner := n.Info
				if other, taken := owners[p.LID+offset]; taken && other != owner {
					owner = nil
				}
				owners[p.LID+offset] = owner
			}
		}
	}
	return owners
}

func (o lidOwners) node(lid wire.LID) string {
	if n := o[lid]; n != nil {
		return n.Name
	}
	return "?"
}

func (o lidOwners) describe(lid wire.LID) string {
	switch n := o[lid]; {
	case n != nil:
		return cmp.Or(n.Host, n.Name)
	case lid == 0 || lid == wire.PermissiveLID:
		return ""
	case lid.IsMulticast():
		return fmt.Sprintf("multicast LID %#x", uint16(lid))
	}
	return fmt.Sprintf("LID %d", lid)
}
