package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/lookup"
)

// The routes for port mirroring. Each returns all the mirrors.
var (
	ListMirrors  = api.View("mirrors", "List the mirrored ports", api.Gather, (*Instance).ownMirrors)
	AddMirror    = api.Action("mirrors/add", "Mirror a switch's port to a host", api.Here, changeMirrors("mirrors/add", (*Instance).addMirror))
	RemoveMirror = api.Action("mirrors/remove", "Stop mirroring a port", api.Here, changeMirrors("mirrors/remove", (*Instance).removeMirror))
)

// A Mirror copies the packets at the switch port From to the port To, which leads to an adapter.
// A request to remove one needs only From.
type Mirror struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Direction is "in", "out" or "both", as From sees it. The default is both.
	Direction string `json:"direction"`
	Filter    string `json:"filter,omitempty"`
}

// OwnerNode implements api.Owned.
func (m Mirror) OwnerNode() string { return lookup.NodeOf(m.From) }

// A MirrorInfo is a mirror that is in place. Analyser is the port at which to capture.
type MirrorInfo struct {
	Mirror
	Analyser string `json:"analyser"`
	Copied   int    `json:"copied"`
	Missed   int    `json:"missed"`
}

type placedMirror struct {
	switches.Mirror
	info MirrorInfo
}

func (in *Instance) ownMirrors(context.Context, api.None) ([]MirrorInfo, error) {
	return fabric.Locked(in.Fabric, func() (list []MirrorInfo, _ error) {
		for _, m := range in.edits.mirrors {
			m.info.Copied, m.info.Missed = m.Copied, m.Missed
			list = append(list, m.info)
		}
		return list, nil
	})
}

func changeMirrors(name string, change func(*Instance, Mirror) error) api.Handler[*Instance, Mirror, []MirrorInfo] {
	there := api.Internal(name+"/own", api.AtOwner, func(in *Instance, _ context.Context, req Mirror) (api.None, error) {
		return fabric.Locked(in.Fabric, func() (api.None, error) { return api.None{}, change(in, req) })
	})
	return func(in *Instance, ctx context.Context, req Mirror) ([]MirrorInfo, error) {
		from, err := fabric.Locked(in.Fabric, func() (*node.Port, error) { return in.Find.Port(req.From) })
		if err != nil {
			return nil, err
		}
		req.From = lookup.PortName(&from.Port)
		peers.ShareLIDs(ctx, in.API)
		if _, err := there.Call(ctx, in.API, req); err != nil {
			return nil, err
		}
		return ListMirrors.Call(ctx, in.API, api.None{})
	}
}

func (in *Instance) addMirror(req Mirror) error {
	from, errFrom := in.Find.Port(req.From)
	to, errTo := in.Find.Port(req.To)
	filter, errFilter := in.Find.Filter(req.Filter)
	if err := cmp.Or(errFrom, errTo, errFilter); err != nil {
		return err
	}
	if !to.Node.IsSwitch() && to.Peer() != nil {
		to = in.Find.PeerOf(to)
	}
	req.From, req.To, req.Direction = lookup.PortName(&from.Port), lookup.PortName(&to.Port), cmp.Or(req.Direction, "both")
	e, analyser := &in.edits, in.Find.PeerOf(to)
	switch {
	case req.Direction != "in" && req.Direction != "out" && req.Direction != "both":
		return fmt.Errorf("%q is not a direction: want in, out or both", req.Direction)
	case !from.Node.IsSwitch() || from.Node != to.Node || from == to || from.Number == 0:
		return fmt.Errorf("a mirror needs two outer ports of one switch, and not %s and %s", req.From, req.To)
	case analyser == nil || analyser.Node.Info.Host == "":
		return fmt.Errorf("%s does not lead to a host, which could take the copies", req.To)
	case !in.Place.IsHere(analyser.Node):
		return fmt.Errorf("the host at %s is in another part than its switch, and copies do not cross parts", req.To)
	case slices.ContainsFunc(e.mirrors, func(m *placedMirror) bool { return m.From == from }):
		return fmt.Errorf("%s is already mirrored", req.From)
	case slices.ContainsFunc(e.mirrors, func(m *placedMirror) bool { return m.To == from || m.From == to }):
		return errors.New("a port cannot both be mirrored and carry copies")
	}
	keep := match.OnBytes(filter)
	m := &placedMirror{switches.Mirror{From: from, To: to}, MirrorInfo{Mirror: req, Analyser: lookup.PortName(&analyser.Port)}}
	m.Keep = func(d link.Direction, packet []byte) bool {
		return (req.Direction == "both" || (req.Direction == "in") == (d == link.Inbound)) && (keep == nil || keep(packet))
	}
	m.Start(analyser.Node.Self.(*adapter.Adapter))
	e.mirrors = append(e.mirrors, m)
	return nil
}

func (in *Instance) removeMirror(req Mirror) error {
	from, err := in.Find.Port(req.From)
	if err != nil {
		return err
	}
	e := &in.edits
	i := slices.IndexFunc(e.mirrors, func(m *placedMirror) bool { return m.From == from })
	if i < 0 {
		return fmt.Errorf(`%s is not mirrored; "softib mirror list" shows what is`, req.From)
	}
	e.mirrors[i].Stop()
	e.mirrors = slices.Delete(e.mirrors, i, i+1)
	return nil
}
