package inspect

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/lookup"
)

// GetEvents lists recent drops and failures, in the order in which each last happened.
var GetEvents = api.View("why", "List recent drops and failed requests, with their causes", gatherEvents, (*Service).ownEvents)

// ClearEvents forgets the events so far, and returns how many there were.
var ClearEvents = api.Action("why/clear", "Forget the drops and failures so far", sumOfParts, (*Service).clearEvents)

// The kinds of Event that are not in the log of causes.
const (
	// Root stands, in a summary, for all the events with one root cause.
	Root why.Kind = "root"
	// Hang is a program that waits now for what will not come, and Wait one that waits with nothing wrong.
	Hang why.Kind = "hang"
	Wait why.Kind = "wait"
)

// EventKinds are the kinds of Event.
var EventKinds = []why.Kind{why.Drop, why.NAK, why.Retry, why.Failure, why.Refusal, why.Warning, why.Note, Hang, Wait}

// An EventQuery chooses events. The zero EventQuery chooses all.
type EventQuery struct {
	// Node keeps what happened at a host or node, or to a packet from or to it.
	Node string   `json:"node,omitempty"`
	Kind why.Kind `json:"kind,omitempty"`
	// Since keeps what last happened at that time or later.
	Since time.Time `json:"since,omitzero"`
	// Limit keeps only the latest so many.
	Limit int `json:"limit,omitempty"`
	// Summary folds the events that have one root cause into one, and has Limit leave out drops before failures.
	// It also adds the events of kind "wait", which otherwise must be asked for.
	Summary bool `json:"summary,omitempty"`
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
	// Finding is the stable name of the program's mistake, if the event is one.
	Finding string `json:"finding,omitempty"`
	// From and To name the ends of the packet concerned, by who has their LIDs now.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// FromPort and ToPort are their ports, as NODE:PORT.
	FromPort string `json:"from_port,omitempty"`
	ToPort   string `json:"to_port,omitempty"`
	// Root is the fault that lies behind it, such as a cable that was out at the time.
	Root string `json:"root,omitempty"`
	// Waiter is set for the kinds "hang" and "wait".
	Waiter *Waiter `json:"waiter,omitempty"`
	// Examples are some of the events that one of kind "root" stands for.
	Examples []Event `json:"examples,omitempty"`
}

// gatherEvents first lets every part name the LIDs of the others.
func gatherEvents(ctx context.Context, parts api.Parts[EventQuery, []Event], q EventQuery) ([]Event, error) {
	peers.ShareLIDs(ctx, parts.Server)
	list, err := api.Gather(ctx, parts, q)
	if err != nil {
		return nil, err
	}
	return completeEvents.On(parts.Server).Here(ctx, gathered{q, q.latest(list)})
}

// gathered is a query, and what the parts' logs have for it.
type gathered struct {
	EventQuery
	Events []Event
}

var completeEvents = api.Internal("why/complete", api.Here, (*Service).completeEvents)

// completeEvents adds what needs a view of the whole fabric: root causes, and the programs that wait.
func (svc *Service) completeEvents(ctx context.Context, g gathered) ([]Event, error) {
	roots := sync.OnceValues(func() (*rootFinder, error) { return svc.newRootFinder(ctx) })
	if err := addRoots(g.Events, roots); err != nil {
		return nil, err
	}
	waits, err := svc.listWaits(ctx, g.EventQuery, roots)
	if !g.Summary {
		return g.latest(append(g.Events, waits...)), err
	}
	// The watchdog may have logged a hang that still lasts.
	events := slices.DeleteFunc(g.Events, func(e Event) bool {
		return e.Finding != "" && slices.ContainsFunc(waits, func(w Event) bool { return w.Cause == e.Cause })
	})
	return append(Summarise(events, g.Limit), waits...), err
}

func sumOfParts(ctx context.Context, parts api.Parts[api.None, int], req api.None) (sum int, _ error) {
	counts, err := parts.Each(ctx, req)
	for _, n := range counts {
		sum += n
	}
	return sum, err
}

func (svc *Service) clearEvents(context.Context, api.None) (int, error) {
	return fabric.Locked(svc.Fabric, func() (int, error) { return svc.Fabric.Why.Clear(), nil })
}

func (q EventQuery) latest(list []Event) []Event {
	slices.SortStableFunc(list, func(a, b Event) int { return a.Time.Compare(b.Time) })
	if q.Limit > 0 && !q.Summary {
		return list[max(len(list)-q.Limit, 0):]
	}
	return list
}

func (svc *Service) ownEvents(_ context.Context, q EventQuery) ([]Event, error) {
	if q.Kind != "" && !slices.Contains(EventKinds, q.Kind) {
		return nil, fmt.Errorf("%q is not a kind of event: want drop, nak, retry, failure, refusal, warning, note, hang or wait", q.Kind)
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
		owners   lookup.LIDOwners
	)
	svc.Fabric.Do(func() { recorded, owners = svc.Fabric.Why.Events(), svc.Find.LIDOwners() })

	var list []Event
	for _, e := range recorded {
		concerned := q.Node == "" || wanted[e.Node] || wanted[owners.Node(e.From)] || wanted[owners.Node(e.To)]
		when := svc.Fabric.WallTime(e.Time)
		if !concerned || q.Kind != "" && q.Kind != e.Kind || when.Before(q.Since) {
			continue
		}
		event := Event{
			Time: when, Kind: e.Kind, Count: e.Count, Place: e.Place.String(),
			Node: e.Node, Host: e.Host, Port: e.Port, QP: uint32(e.QP), Reason: e.Reason, Cause: e.Cause, Finding: e.Finding,
			From: owners.Describe(e.From), To: owners.Describe(e.To), FromPort: owners.Port(e.From), ToPort: owners.Port(e.To),
		}
		if e.Reason == why.NoRoute && event.ToPort != "" {
			event.Cause += fmt.Sprintf("; LID %d is %s's", e.To, event.To)
		} else if e.Reason == why.NoRoute || e.Reason == why.Unanswered {
			event.Root = owners.Unowned(e.To)
		}
		list = append(list, event)
	}
	return q.latest(list), nil
}
