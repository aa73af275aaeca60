package inspect

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/hang"
	"github.com/softib/softib/internal/lookup"
)

// A Waiter is a thread of a program that waits.
type Waiter struct {
	Program string `json:"program"`
	PID     int    `json:"pid"`
	Thread  int    `json:"thread"`
	// For is "completion-event", "completion", "acknowledgement", "cm-event", "async-event" or "other".
	For hang.For `json:"for"`
	// Details are further facts about the wait, beyond the event's cause.
	Details []string        `json:"details,omitempty"`
	Stack   []finding.Frame `json:"stack,omitempty"`
}

var observeParts = api.Internal("why/programs", api.Here, (*Service).observe)

func (svc *Service) observe(ctx context.Context, _ api.None) (*hang.Snapshot, error) {
	if svc.Observe == nil {
		return new(hang.Snapshot), nil
	}
	return svc.Observe(ctx), nil
}

// listWaits returns an event for each thread that waits now, of those that q asks for. Hangs come last.
func (svc *Service) listWaits(ctx context.Context, q EventQuery, roots func() (*rootFinder, error)) ([]Event, error) {
	if q.Kind != "" && q.Kind != Hang && q.Kind != Wait {
		return nil, nil
	}
	shares, err := observeParts.On(svc.API).Each(ctx, api.None{})
	if err != nil {
		return nil, err
	}
	var whole hang.Snapshot
	for _, share := range shares {
		whole.Processes, whole.QPs = append(whole.Processes, share.Processes...), append(whole.QPs, share.QPs...)
	}
	host, _ := svc.Find.Host(q.Node) // a switch has no programs
	var waits, hangs []Event
	for _, w := range hang.Diagnose(&whole, svc.reacher(roots)) {
		switch e := eventOf(w); {
		case q.Node != "" && e.Host != host.Name:
		case w.Hung && q.Kind != Wait:
			hangs = append(hangs, e)
		case !w.Hung && (q.Kind == Wait || q.Kind == "" && q.Summary):
			waits = append(waits, e)
		}
	}
	list, now := slices.Concat(waits, hangs), time.Now()
	for i := range list {
		list[i].Time = now
	}
	return list, nil
}

func eventOf(w *hang.Wait) Event {
	p := w.Process
	e := Event{
		Kind: Wait, Count: 1, Place: p.Host, Node: p.Node, Host: p.Host, Cause: w.Summary(),
		Waiter: &Waiter{Program: p.Name, PID: p.PID, Thread: w.Thread.ID, For: w.For, Details: w.Details(), Stack: w.Thread.Frames},
	}
	if w.Hung {
		e.Kind = Hang
	}
	if w.Kind != nil {
		e.Finding = w.Kind.Name
	}
	return e
}

// reacher returns a function that says where a QP's peer is, and whether packets get there now.
func (svc *Service) reacher(roots func() (*rootFinder, error)) func(*hang.QP) hang.Reach {
	allOwners := sync.OnceValue(func() lookup.LIDOwners {
		owners, _ := fabric.Locked(svc.Fabric, func() (lookup.LIDOwners, error) { return svc.Find.LIDOwners(), nil })
		return owners
	})
	return func(q *hang.QP) hang.Reach {
		if q.PeerGID != (wire.GID{}) {
			return hang.Reach{Seen: true}
		}
		owners := allOwners()
		reach := hang.Reach{Host: owners.Name(q.PeerLID), Seen: true, Fault: owners.Unowned(q.PeerLID)}
		if finder, err := roots(); err == nil && reach.Fault == "" {
			reach.Fault = finder.between(q.Ports[0].Name, owners.Port(q.PeerLID), time.Now())
		}
		return reach
	}
}
