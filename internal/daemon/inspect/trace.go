package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/router"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/lookup"
)

// TraceRoute follows the forwarding tables that are in the switches, whoever wrote them. On
// the way to another subnet, it asks each subnet's administrator for the next router.
var TraceRoute = api.View("trace", "Follow the route between two nodes", api.Here, (*Service).traceRoute)

// TraceEnds are two of NODE[:PORT]. Of a node's several ports, the first that has a route is taken.
type TraceEnds struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Trace is the cables that a packet crosses, each from A to B. LID is its destination's.
type Trace struct {
	// From and To are the ports that were traced. They are among FromPorts and ToPorts, which are all the ports that each end could mean.
	From      string   `json:"from"`
	To        string   `json:"to"`
	FromPorts []string `json:"from_ports"`
	ToPorts   []string `json:"to_ports"`

	LID  wire.LID          `json:"lid"`
	Hops []lookup.LinkInfo `json:"hops"`
	// Problem says why the packet would not arrive.
	Problem string `json:"problem,omitempty"`
}

// A probe is a trace under way. It goes from part to part as a packet would.
type probe struct {
	Trace
	// At is the port that it has reached. DLID is its destination in this subnet, and is 0 until that is known.
	At     string
	GID    wire.GID
	DLID   wire.LID
	Passed []string
}

func (p *probe) fail(format string, args ...any) { p.Problem = fmt.Sprintf(format, args...) }

func (p *probe) ended() bool { return p.Problem != "" || p.At == p.To }

var (
	aimProbe     = api.Internal("trace/aim", api.AtOwner, (*Service).aimProbe)
	advanceProbe = api.Internal("trace/advance", api.AtOwner, (*Service).advanceProbe)
)

// OwnerNode sends a probe to its destination first, to learn the LID, and then to where it is.
func (p probe) OwnerNode() string {
	if p.LID == 0 {
		return lookup.NodeOf(p.To)
	}
	return lookup.NodeOf(p.At)
}

func (svc *Service) traceRoute(ctx context.Context, req TraceEnds) (first Trace, err error) {
	var sources, targets []string
	svc.Fabric.Do(func() {
		var errTo error
		sources, err = svc.findEnds(req.From)
		targets, errTo = svc.findEnds(req.To)
		err = cmp.Or(err, errTo)
	})
	if err != nil {
		return first, err
	}
	for _, from := range sources {
		for _, to := range targets {
			p, err := aimProbe.Call(ctx, svc.API, probe{Trace: Trace{From: from, To: to, Hops: []lookup.LinkInfo{}}, At: from})
			for err == nil && !p.ended() {
				p, err = advanceProbe.Call(ctx, svc.API, p)
			}
			p.FromPorts, p.ToPorts = sources, targets
			if err != nil || p.Problem == "" {
				return p.Trace, err
			} else if first.Problem == "" {
				first = p.Trace
			}
		}
	}
	return first, nil
}

// findEnds resolves NODE[:PORT] to ports that have a LID, in the order of their names. A guest has its host's.
func (svc *Service) findEnds(spec string) (names []string, _ error) {
	if n := svc.Find.AddedAdapter(spec); n != nil {
		return []string{lookup.PortName(&n.Ports[1].Trunk().Port)}, nil
	}
	ports, err := svc.Find.Ports(spec)
	for _, p := range ports {
		names = append(names, lookup.PortName(&p.EndPort().Port))
	}
	slices.SortFunc(names, hostlist.Compare)
	return slices.Compact(names), err
}

// probePort is findPort, but knows a switch's port 0 too.
func (svc *Service) probePort(name string) (*node.Port, error) {
	if i, err := svc.Fabric.Index.Node(lookup.NodeOf(name)); err == nil && svc.Find.Node(i).IsSwitch() {
		return svc.Find.Node(i).Ports[0], nil
	}
	return svc.Find.Port(name)
}

func (svc *Service) aimProbe(_ context.Context, p probe) (probe, error) {
	return fabric.Locked(svc.Fabric, func() (probe, error) {
		to, err := svc.probePort(p.To)
		if err != nil {
			return p, err
		}
		if p.LID, p.GID = to.LID, to.GID(0); to.LID == 0 {
			p.fail("%s has no LID: no subnet manager has reached it", p.To)
		}
		return p, nil
	})
}

// advanceProbe takes p to its end, or to the first port of another part.
func (svc *Service) advanceProbe(ctx context.Context, p probe) (probe, error) {
	return fabric.Locked(svc.Fabric, func() (probe, error) {
		at, err := svc.probePort(p.At)
		for err == nil && !p.ended() && svc.Place.IsHere(at.Node) {
			if out := svc.wayOut(ctx, &p, at); out != nil {
				at = svc.cross(&p, out)
			}
		}
		return p, err
	})
}

// wayOut returns the port by which p leaves the node that it is at, or nil if it has ended.
func (svc *Service) wayOut(ctx context.Context, p *probe, at *node.Port) *node.Port {
	name := at.Node.Info.Name
	if slices.Contains(p.Passed, name) {
		p.fail("the route comes back to %s", name)
		return nil
	}
	p.Passed = append(p.Passed, name)
	if r, ok := at.Node.Self.(*router.Router); ok && p.DLID != 0 && at.HasLID(p.DLID) {
		if at, p.DLID = r.Route(p.GID.Prefix()), 0; at == nil {
			p.fail("%s has no active port that leads to the subnet of %s", name, p.To)
			return nil
		} else if p.At = lookup.PortName(&at.Port); p.ended() {
			return nil
		}
	}
	sw, isSwitch := at.Node.Self.(*switches.Switch)
	switch {
	case p.DLID != 0 && !isSwitch:
		p.fail("the route to LID %d ends at %s", p.DLID, name)
	case p.DLID != 0:
	case at.Prefix == p.GID.Prefix():
		p.DLID = p.LID
	case at.State != link.Active:
		p.fail("the link at %s is not active", p.At)
	default:
		if p.DLID = svc.askPath(ctx, at, p.GID); p.DLID == 0 {
			p.fail("%s is in another subnet, and the administrator of that of %s names no router to it", p.To, name)
		}
	}
	if p.ended() {
		return nil
	} else if !isSwitch {
		return at
	}
	if number := int(sw.Route(p.DLID)); number != 0 && number < len(sw.Ports) {
		return sw.Ports[number]
	}
	p.fail("%s has no route to %s, by LID %d", name, p.To, p.DLID)
	return nil
}

// cross takes p over the cable at out, and returns the far port.
func (svc *Service) cross(p *probe, out *node.Port) *node.Port {
	far := svc.Find.PeerOf(out)
	if far == nil {
		p.fail("%s has no cable", lookup.PortName(&out.Port))
		return nil
	}
	if p.Hops = append(p.Hops, svc.Find.DescribeLink(&out.Port)); min(out.State, far.State) != link.Active {
		p.fail("the link at %s is not active", lookup.PortName(&out.Port))
	}
	p.At = lookup.PortName(&far.EndPort().Port)
	return far
}

// askPath returns the LID by which a port reaches a GID, or 0 if its administrator names none.
func (svc *Service) askPath(ctx context.Context, from *node.Port, to wire.GID) wire.LID {
	path, err := svc.Cluster.FindPath(ctx, from, to, 10*svc.MADTimeout())
	if err != nil {
		return 0
	}
	return path.DLID
}
