package ops

import (
	"context"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/hang"
	"github.com/softib/softib/internal/lookup"
)

// The routes for queue pairs and adapters. Each returns the queue pairs concerned.
var (
	ListQPs     = api.View("qps", "List the queue pairs of a host", api.AtOwner, onQPs(func(*adapter.Adapter, []*adapter.QP) {}))
	FailQPs     = api.Action("faults/qp", "Put queue pairs in the error state", api.AtOwner, onQPs(failQPs))
	CrashDevice = api.Action("faults/fatal", "Make an adapter fail", api.AtOwner, onQPs(func(a *adapter.Adapter, _ []*adapter.QP) { a.Crash() }))
)

// A QPSelection chooses queue pairs of a host or an adapter. With no numbers, it chooses all.
type QPSelection struct {
	Node    string     `json:"node"`
	Numbers []wire.QPN `json:"numbers,omitempty"`
}

// OwnerNode implements api.Owned.
func (s QPSelection) OwnerNode() string { return s.Node }

// A QPInfo describes a queue pair.
type QPInfo struct {
	Adapter string   `json:"adapter"`
	Number  wire.QPN `json:"number"`
	Type    string   `json:"type"`
	State   string   `json:"state"`
	// PID is the process that made it, unless softib did.
	PID int `json:"pid,omitempty"`
	// These are set if it is connected. Peer is the host that has PeerLID now, if one has.
	Peer    string   `json:"peer,omitempty"`
	PeerLID wire.LID `json:"peer_lid,omitempty"`
	PeerQP  wire.QPN `json:"peer_qp,omitempty"`
	adapter.Progress
}

func describeQP(a *adapter.Adapter, qp *adapter.QP, owners lookup.LIDOwners) QPInfo {
	q := hang.Describe(a, qp)
	info := QPInfo{
		Adapter: a.Info.Name, Number: q.Number, Type: q.Type.String(), State: q.State.String(),
		PeerLID: q.PeerLID, PeerQP: q.PeerQP, Progress: q.Progress,
	}
	if q.PeerGID == (wire.GID{}) { // otherwise the LID is a router's
		info.Peer = owners.Name(q.PeerLID)
	}
	if program, ok := qp.Context.(adapter.ProgramQP); ok {
		info.PID = program.Pid()
	}
	return info
}

func failQPs(_ *adapter.Adapter, qps []*adapter.QP) {
	for _, qp := range qps {
		qp.Fail()
	}
}

// onQPs calls act for each adapter with its chosen queue pairs, once all have been found.
func onQPs(act func(*adapter.Adapter, []*adapter.QP)) api.Handler[*Fabric, QPSelection, []QPInfo] {
	return func(f *Fabric, ctx context.Context, req QPSelection) ([]QPInfo, error) {
		if f.Parts != nil {
			f.Parts.ShareLIDs(ctx)
		}
		return fabric.Locked(f.Fabric, func() ([]QPInfo, error) {
			adapters, chosen, err := f.findQPs(req)
			if err != nil {
				return nil, err
			}
			list, owners := []QPInfo{}, f.Find.LIDOwners()
			for i, a := range adapters {
				act(a, chosen[i])
				for _, qp := range chosen[i] {
					list = append(list, describeQP(a, qp, owners))
				}
			}
			return list, nil
		})
	}
}

func (f *Fabric) findQPs(req QPSelection) (adapters []*adapter.Adapter, chosen [][]*adapter.QP, err error) {
	nodes, err := f.Find.Nodes(req.Node)
	if err != nil {
		return nil, nil, err
	}
	for _, n := range nodes {
		a, ok := n.Self.(*adapter.Adapter)
		if !ok {
			return nil, nil, fmt.Errorf("%s is not a host or an adapter", n.Info.Name)
		}
		qps := slices.SortedFunc(a.QPs(), func(a, b *adapter.QP) int { return int(a.Number()) - int(b.Number()) })
		adapters, chosen = append(adapters, a), append(chosen, slices.DeleteFunc(qps, func(qp *adapter.QP) bool {
			return len(req.Numbers) > 0 && !slices.Contains(req.Numbers, qp.Number())
		}))
	}
	for _, number := range req.Numbers {
		if !slices.ContainsFunc(adapters, func(a *adapter.Adapter) bool { return a.QP(number) != nil }) {
			return nil, nil, fmt.Errorf("%s has no QP %#x; \"softib qps %s\" lists its queue pairs", req.Node, uint32(number), req.Node)
		}
	}
	return adapters, chosen, nil
}
