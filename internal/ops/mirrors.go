package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/ops/description"
)

// The routes for port mirroring. Each returns all the mirrors.
var (
	ListMirrors  = api.View("mirrors", "List the mirrored ports", api.Gather, (*Fabric).ownMirrors)
	AddMirror    = operation("mirrors/add", "Mirror a switch's port to a host", answerWith[Mirror](ListMirrors))
	RemoveMirror = operation("mirrors/remove", "Stop mirroring a port", answerWith[MirrorRemoval](ListMirrors))
)

// A Mirror copies the packets at the switch port From to the port To, which leads to an adapter.
type Mirror struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Direction is "in", "out" or "both", as From sees it. The default is both.
	Direction string `json:"direction"`
	Filter    string `json:"filter,omitempty"`
}

func (op Mirror) edit(d *draft) error {
	from, errFrom := d.onePort(op.From)
	to, errTo := d.onePort(op.To)
	direction := cmp.Or(op.Direction, "both")
	if err := cmp.Or(errFrom, errTo, checkDirection(direction), d.checkFilter(op.Filter)); err != nil {
		return err
	}
	analyser, cabled := d.Index.Peer(to)
	if d.Nodes[to.Node].Kind != plan.Switch && cabled {
		to, analyser = analyser, to
	}
	name := d.Fabric.PortName
	m := description.Mirror{From: name(from), To: name(to), Analyser: name(analyser), Direction: direction, Filter: op.Filter}
	switch {
	case d.Nodes[from.Node].Kind != plan.Switch || from.Node != to.Node || from == to:
		return fmt.Errorf("a mirror needs two outer ports of one switch, and not %s and %s", m.From, m.To)
	case !cabled || d.Nodes[analyser.Node].Host == "":
		return fmt.Errorf("%s does not lead to a host, which could take the copies", m.To)
	case d.partOf(analyser.Node) != d.partOf(from.Node):
		return fmt.Errorf("the host at %s is in another part than its switch, and copies do not cross parts", m.To)
	case slices.ContainsFunc(d.Run.Mirrors, func(old description.Mirror) bool { return old.From == m.From }):
		return fmt.Errorf("%s is already mirrored", m.From)
	case slices.ContainsFunc(d.Run.Mirrors, func(old description.Mirror) bool { return old.To == m.From || old.From == m.To }):
		return errors.New("a port cannot both be mirrored and carry copies")
	}
	d.Run.Mirrors = append(d.Run.Mirrors, m)
	return nil
}

// A MirrorRemoval stops mirroring the switch port From.
// The other fields are ignored.
type MirrorRemoval Mirror

func (op MirrorRemoval) edit(d *draft) error {
	from, err := d.onePort(op.From)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(d.Run.Mirrors, func(m description.Mirror) bool { return m.From == d.Fabric.PortName(from) })
	if i < 0 {
		return fmt.Errorf(`%s is not mirrored; "softib mirror list" shows what is`, op.From)
	}
	d.Run.Mirrors = slices.Delete(d.Run.Mirrors, i, i+1)
	return nil
}

// A MirrorInfo is a mirror that is in place. Analyser is the port at which to capture.
type MirrorInfo struct {
	Mirror
	Analyser string `json:"analyser"`
	Copied   int    `json:"copied"`
	Missed   int    `json:"missed"`
}

func (f *Fabric) ownMirrors(context.Context, api.None) ([]MirrorInfo, error) {
	return fabric.Locked(f.Fabric, func() (list []MirrorInfo, _ error) {
		for _, p := range f.instruments.mirrors {
			if m := p.described; p.running {
				list = append(list, MirrorInfo{Mirror{m.From, m.To, m.Direction, m.Filter}, m.Analyser, p.Copied, p.Missed})
			}
		}
		return list, nil
	})
}
