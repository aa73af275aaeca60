package monitoring

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/topology"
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

type watch struct {
	*monitor.Monitor
	polled fabric.Signal
	// These two are worked out when first needed.
	subnets  func() []topology.Subnet
	policies func() []topology.Policy
}

// pollingPort returns the port from which a subnet is polled: the master's, which is a full
// member of the default partition, or else the first that is active.
func pollingPort(ports []*node.Port) (from *madport.Port) {
	for _, p := range ports {
		switch end := p.EndPort(); {
		case p.State != link.Active || end.LID == 0:
		case end.LID == end.SMLID:
			return madport.Of(end)
		case from == nil:
			from = madport.Of(end)
		}
	}
	return from
}

// subnetPorts returns this part's ports that have a cable, by subnet.
func (svc *Service) subnetPorts(w *watch) (all [][]*node.Port) {
	for _, subnet := range w.subnets() {
		var ports []*node.Port
		for _, i := range subnet.Switches {
			if svc.Place.IsHere(svc.Find.Node(i)) {
				ports = append(ports, lookup.CabledPorts(svc.Find.Node(i))...)
			}
		}
		for _, e := range subnet.EndPorts {
			if p := svc.Fabric.Port(e); p.Cable() != nil && svc.Place.IsHere(p.Node) {
				ports = append(ports, p)
			}
		}
		for _, p := range ports {
			if n := svc.Find.AddedPeer(p); n != nil {
				ports = append(ports, n.Ports[1])
			}
		}
		all = append(all, ports)
	}
	return all
}

func (svc *Service) monitorTargets(w *watch) (targets []monitor.Target) {
	for i, ports := range svc.subnetPorts(w) {
		from, bKey := pollingPort(ports), uint64(w.policies()[i].Keys.BKey)
		var end *node.Port
		for _, p := range ports {
			if p.EndPort() != end {
				end = p.EndPort()
				targets = append(targets, monitor.Target{Name: p.Node.Info.Name, From: from, GUID: end.GUID(0), LID: end.LID, BKey: bKey})
			}
			t := &targets[len(targets)-1]
			t.Ports = append(t.Ports, monitor.TargetPort{Number: p.Number, Rate: p.Rate, Peer: lookup.PortName(p.Peer()), Retrainings: p.Retrainings()})
			if end.State != link.Active || !p.Powered() {
				t.From = nil
			}
		}
	}
	return targets
}

// A rate needs two polls. When a reader waits for them, they are 1/firstSpan of a second apart.
const firstSpan = 4

// watching calls read with the lock held, once the monitor has rates. With fresh, they are from after the call.
func watching[T any](ctx context.Context, svc *Service, fresh bool, read func(*watch) (T, error)) (T, error) {
	w, f := svc.watch, svc.Fabric
	poll := func() (err error) {
		for w.Polling() && err == nil {
			err = f.Wait(ctx, &w.polled, clock.Never)
		}
		for w.Poll(); w.Polling() && err == nil; {
			err = f.Wait(ctx, &w.polled, clock.Never)
		}
		return err
	}
	return fabric.Locked(svc.Fabric, func() (result T, err error) {
		if !w.KeepPolling() || fresh || w.Polls < 2 {
			w.ExpireDirectories()
			if err = poll(); err == nil {
				err = f.Wait(ctx, nil, f.Clock.Now()+w.Second/firstSpan)
			}
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				return result, err
			}
			if err = poll(); err != nil {
				return result, err
			}
		}
		svc.noteDownLinks()
		return read(w)
	})
}

// noteDownLinks tells the monitor of the links that have gone down since its last poll.
func (svc *Service) noteDownLinks() {
	for _, p := range svc.localPorts() {
		if p.State == link.Down && p.Cable() != nil {
			svc.watch.NoteDown(p.Node.Info.Name, p.Number)
		}
	}
}

func sampleOf(s monitor.Sample) PortSample {
	return PortSample{s.XmitGbps, s.RcvGbps, s.Waiting, s.Errors}
}

func (svc *Service) monitorPorts(ctx context.Context, _ api.None) ([]PortLoad, error) {
	return watching(ctx, svc, false, func(w *watch) ([]PortLoad, error) {
		list := make([]PortLoad, len(w.Ports))
		for i, p := range w.Ports {
			list[i] = PortLoad{
				Node: p.Node, Port: p.Number, Peer: p.Peer, Answers: p.Answers, PortSample: sampleOf(p.Latest),
				Utilisation: p.Utilisation(), TotalErrors: p.Errors(), Discards: p.Counters[mad.XmitDiscards] + p.Counters[mad.RcvSwitchRelayErrors],
			}
		}
		return list, nil
	})
}

func (svc *Service) monitorHistory(ctx context.Context, q inspect.PortQuery) ([]TimedSample, error) {
	return watching(ctx, svc, false, func(w *watch) ([]TimedSample, error) {
		nodes, err := svc.Find.Nodes(q.Node)
		if err != nil {
			return nil, err
		}
		p := w.Port(nodes[0].Info.Name, q.Port)
		if p == nil {
			return nil, fmt.Errorf("%s has no cable at port %d", q.Node, q.Port)
		}
		list := make([]TimedSample, len(p.History))
		for i, s := range p.History {
			list[i] = TimedSample{svc.Fabric.WallTime(s.At), sampleOf(s), s.Unanswered}
		}
		return list, nil
	})
}

func (svc *Service) monitorEvents(ctx context.Context, _ api.None) ([]MonitorEvent, error) {
	return watching(ctx, svc, false, func(w *watch) ([]MonitorEvent, error) {
		list := []MonitorEvent{}
		for _, e := range w.Events() {
			list = append(list, MonitorEvent{svc.Fabric.WallTime(e.At), e.Node, e.Port, e.Text})
		}
		return list, nil
	})
}
