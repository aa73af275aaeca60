package monitoring

import (
	"context"
	"fmt"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/monitor"
)

// The routes of the performance manager. It polls from the first of these calls until two
// minutes or so after the last.
var (
	MonitorPorts   = api.View("monitor/ports", "List the rates and errors of every port that has a cable", api.Gather, (*Service).monitorPorts)
	MonitorHistory = api.View("monitor/history", "List a port's recent samples. A host's name stands for its first adapter", api.AtOwner, (*Service).monitorHistory)
	MonitorEvents  = api.View("monitor/events", "List the thresholds that were crossed", api.Gather, (*Service).monitorEvents)
)

// A PortLoad is one port that has a cable, as of the latest poll.
type PortLoad struct {
	Node string `json:"node"`
	Port int    `json:"port"`
	// Peer is the other end, as NODE:PORT.
	Peer string `json:"peer"`
	// Answers is false if the poll did not reach the port.
	Answers bool `json:"answers"`
	PortSample
	// Utilisation is XmitGbps as a share of the link's rate. Without --pace it can exceed 1.
	Utilisation float64 `json:"utilisation"`
	TotalErrors uint64  `json:"total_errors"`
	Discards    uint64  `json:"discards"`
}

// A PortSample is what happened at a port between two polls.
type PortSample struct {
	XmitGbps float32 `json:"xmit_gbps"`
	RcvGbps  float32 `json:"rcv_gbps"`
	// Waiting is the share of the time in which the port had data and no credits.
	Waiting float32 `json:"waiting"`
	Errors  uint32  `json:"errors"`
}

// A TimedSample is a PortSample, and when its span ended.
type TimedSample struct {
	Time time.Time `json:"time"`
	PortSample
	// Unanswered is set if the poll did not reach the port, so that its traffic is unknown.
	Unanswered bool `json:"unanswered,omitempty"`
}

// A MonitorEvent is a threshold that was crossed. Port is 0 if it concerns the whole node.
type MonitorEvent struct {
	Time time.Time `json:"time"`
	Node string    `json:"node"`
	Port int       `json:"port"`
	Text string    `json:"text"`
}

// watching calls read, without the fabric's lock, once the monitor has rates. With fresh, they are from after the call.
func watching[T any](ctx context.Context, svc *Service, fresh bool, read func(*monitor.Results) (T, error)) (result T, err error) {
	if !svc.monitor.KeepPolling() || fresh {
		// A rate needs two polls.
		if err := svc.pollAfresh(ctx); err != nil {
			return result, err
		}
		if err := svc.monitor.PollForRates(ctx); err != nil {
			return result, err
		}
	}
	svc.monitor.With(func(r *monitor.Results) {
		svc.noteDownLinks(r)
		result, err = read(r)
	})
	return result, err
}

// pollAfresh polls once, and first asks the managers again which nodes there are.
func (svc *Service) pollAfresh(ctx context.Context) error {
	svc.monitor.With((*monitor.Results).ExpireDirectories)
	return svc.monitor.Poll(ctx)
}

// noteDownLinks tells the monitor of the links that have gone down since its last poll.
func (svc *Service) noteDownLinks(r *monitor.Results) {
	var down []monitor.PortID
	svc.Fabric.Do(func() {
		for p := range fabric.InTurns(svc.Fabric, svc.localPorts()) {
			if p.State == link.Down && p.Cable() != nil {
				down = append(down, monitor.PortID{Node: p.Node.Info.Name, Number: p.Number})
			}
		}
	})
	now := svc.Fabric.ReadClock()
	for _, p := range down {
		r.NoteDown(p.Node, p.Number, now)
	}
}

func sampleOf(s monitor.Sample) PortSample {
	return PortSample{s.XmitGbps, s.RcvGbps, s.Waiting, s.Errors}
}

func (svc *Service) monitorPorts(ctx context.Context, _ api.None) ([]PortLoad, error) {
	return watching(ctx, svc, false, func(r *monitor.Results) ([]PortLoad, error) {
		list := make([]PortLoad, len(r.Ports))
		for i, p := range r.Ports {
			list[i] = PortLoad{
				Node: p.Node, Port: p.Number, Peer: p.Peer, Answers: p.Answers, PortSample: sampleOf(p.Latest),
				Utilisation: p.Utilisation(), TotalErrors: p.Errors(), Discards: p.Counters[mad.XmitDiscards] + p.Counters[mad.RcvSwitchRelayErrors],
			}
		}
		return list, nil
	})
}

func (svc *Service) monitorHistory(ctx context.Context, q inspect.PortQuery) ([]TimedSample, error) {
	return watching(ctx, svc, false, func(r *monitor.Results) ([]TimedSample, error) {
		nodes, err := fabric.Locked(svc.Fabric, func() ([]*node.Base, error) { return svc.Find.Nodes(q.Node) })
		if err != nil {
			return nil, err
		}
		p := r.Port(nodes[0].Info.Name, q.Port)
		if p == nil {
			return nil, fmt.Errorf("%s has no cable at port %d", q.Node, q.Port)
		}
		list := make([]TimedSample, len(p.History))
		svc.Fabric.Enter() // for WallTime
		defer svc.Fabric.Leave()
		for i, s := range p.History {
			list[i] = TimedSample{svc.Fabric.WallTime(s.At), sampleOf(s), s.Unanswered}
		}
		return list, nil
	})
}

func (svc *Service) monitorEvents(ctx context.Context, _ api.None) ([]MonitorEvent, error) {
	return watching(ctx, svc, false, func(r *monitor.Results) ([]MonitorEvent, error) {
		list := make([]MonitorEvent, 0, len(r.Events()))
		svc.Fabric.Enter() // for WallTime
		defer svc.Fabric.Leave()
		for _, e := range r.Events() {
			list = append(list, MonitorEvent{svc.Fabric.WallTime(e.At), e.Node, e.Port, e.Text})
		}
		return list, nil
	})
}
