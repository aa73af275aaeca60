package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/node/switches"
)

// The routes for port mirroring. Each returns all the mirrors.
var (
	ListMirrors  = view("mirrors", listMirrors)
	AddMirror    = action("mirrors/add", changeMirrors("mirrors/add", (*Instance).addMirror))
	RemoveMirror = action("mirrors/remove", changeMirrors("mirrors/remove", (*Instance).removeMirror))

	listMirrors = gather("mirrors", (*Instance).ownMirrors)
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

func (in *Instance) ownMirrors(context.Context, None) ([]MirrorInfo, error) {
	return locked(in, func() (list []MirrorInfo, _ error) {
		for _, m := range editService.of(in).mirrors {
			m.info.Copied, m.info.Missed = m.Copied, m.Missed
			list = append(list, m.info)
		}
		return list, nil
	})
}

func changeMirrors(name string, change func(*Instance, Mirror) error) handler[Mirror, []MirrorInfo] {
	there := atOwner(name, func(m Mirror) string { return nodeOf(m.From) }, func(in *Instance, _ context.Context, req Mirror) (None, error) {
		return locked(in, func() (None, error) { return None{}, change(in, req) })
	})
	return func(in *Instance, ctx context.Context, req Mirror) ([]MirrorInfo, error) {
		from, err := locked(in, func() (*node.Port, error) { return in.findPort(req.From) })
		if err != nil {
			return nil, err
		}
		req.From = portName(&from.Port)
		in.shareLIDs(ctx)
		if _, err := there(in, ctx, req); err != nil {
			return nil, err
		}
		return listMirrors(in, ctx, None{})
	}
}

// peerOf returns the port at the far end of p's cable, or nil.
func (in *Instance) peerOf(p *node.Port) *node.Port {
	if p.Peer() == nil {
		return nil
	}
	peer, _ := in.findPort(portName(p.Peer())) // a cable ends at a port that has a name
	return peer
}

func (in *Instance) addMirror(req Mirror) error {
	from, errFrom := in.findPort(req.From)
	to, errTo := in.findPort(req.To)
	filter, errFilter := in.parseFilter(req.Filter)
	if err := cmp.Or(errFrom, errTo, errFilter); err != nil {
		return err
	}
	if !to.Node.IsSwitch() && to.Peer() != nil {
		to = in.peerOf(to)
	}
	req.From, req.To, req.Direction = portName(&from.Port), portName(&to.Port), cmp.Or(req.Direction, "both")
	e, analyser := editService.of(in), in.peerOf(to)
	switch {
	case req.Direction != "in" && req.Direction != "out" && req.Direction != "both":
		return fmt.Errorf("%q is not a direction: want in, out or both", req.Direction)
	case !from.Node.IsSwitch() || from.Node != to.Node || from == to || from.Number == 0:
		return fmt.Errorf("a mirror needs two outer ports of one switch, and not %s and %s", req.From, req.To)
	case analyser == nil || analyser.Node.Info.Host == "":
		return fmt.Errorf("%s does not lead to a host, which could take the copies", req.To)
	case !in.isHere(analyser.Node):
		return fmt.Errorf("the host at %s is in another part than its switch, and copies do not cross parts", req.To)
	case slices.ContainsFunc(e.mirrors, func(m *placedMirror) bool { return m.From == from }):
		return fmt.Errorf("%s is already mirrored", req.From)
	case slices.ContainsFunc(e.mirrors, func(m *placedMirror) bool { return m.To == from || m.From == to }):
		return errors.New("a port cannot both be mirrored and carry copies")
	}
	keep := match.OnBytes(filter)
	m := &placedMirror{switches.Mirror{From: from, To: to}, MirrorInfo{Mirror: req, Analyser: portName(&analyser.Port)}}
	m.Keep = func(d link.Direction, packet []byte) bool {
		return (req.Direction == "both" || (req.Direction == "in") == (d == link.Inbound)) && (keep == nil || keep(packet))
	}
	m.Start(analyser.Node.Self.(*adapter.Adapter))
	e.mirrors = append(e.mirrors, m)
	return nil
}

func (in *Instance) removeMirror(req Mirror) error {
	from, err := in.findPort(req.From)
	if err != nil {
		return err
	}
	e := editService.of(in)
	i := slices.IndexFunc(e.mirrors, func(m *placedMirror) bool { return m.From == from })
	if i < 0 {
		return fmt.Errorf(`%s is not mirrored; "softib mirror list" shows what is`, req.From)
	}
	e.mirrors[i].Stop()
	e.mirrors = slices.Delete(e.mirrors, i, i+1)
	return nil
}
