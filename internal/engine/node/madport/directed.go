package madport

import (
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A directed route has up to three parts: by LID from DrSLID to a switch, port by
// port along the path, and by LID from a switch to DrDLID. On the way out the hop
// pointer is 0 in the first part and HopCount+1 in the last; a response counts down.

// launch sends a directed SMP that starts, or turns round, at an end port.
func launch(end *node.Port, d *node.Datagram) error {
	m := mad.MAD(d.Data)
	pointer, count := m.HopPointer(), m.HopCount()
	start, near, far := 0, m.DrSLID(), m.DrDLID()
	if m.Returning() {
		start, near, far = count+1, far, near
	}
	switch {
	case count > mad.MaxHops || pointer != start:
		return ErrBadRoute
	case near != wire.PermissiveLID:
		end.SendMAD(d)
	case count == 0 && far == wire.PermissiveLID:
		d.DLID, d.SLID, d.Loop = wire.PermissiveLID, wire.PermissiveLID, true
		end.SendMAD(d)
	case count == 0:
		m.SetHopPointer(1 - pointer)
		sendByLID(end, d, far)
	default:
		out := end.Node.Port(advance(m))
		if out == nil || out.Number == 0 || out.EndPort() != end {
			return ErrBadRoute
		}
		out.PassOn(d)
	}
	return nil
}

// follow moves a directed SMP that came in by port in, and reports whether it has arrived.
func follow(in *node.Port, d *node.Datagram) bool {
	m := mad.MAD(d.Data)
	pointer, count := m.HopPointer(), m.HopCount()
	if count > mad.MaxHops || pointer > count+1 {
		Discard(in, d, why.Malformed, "a directed SMP has hop pointer %d and hop count %d", pointer, count)
		return false
	}
	m.NoteEntry(in.Number)
	left, goal, far := m.HopsLeft(), count+1, m.DrDLID()
	if m.Returning() {
		goal, far = 0, m.DrSLID()
	}
	switch {
	case left < 0 || left == 0 && (far == wire.PermissiveLID || m.Returning() && in.EndPort().HasLID(far)):
		m.SetHopPointer(goal)
		return true
	case !in.Node.IsSwitch():
		Discard(in, d, why.NoRoute, "a directed route leads on through a node that is not a switch")
	case left == 0:
		m.SetHopPointer(goal)
		sendByLID(in.EndPort(), d, far)
	default:
		number := advance(m)
		if out := in.Node.Port(number); out != nil && number != 0 {
			out.PassOn(d)
		} else {
			Discard(in, d, why.NoRoute, "a directed route leaves by port %d, and the switch has ports 1 to %d", number, in.Node.Info.Ports)
		}
	}
	return false
}

// advance moves the hop pointer, and returns the port by which m leaves.
func advance(m mad.MAD) int {
	port, pointer := m.NextHop()
	m.SetHopPointers(pointer)
	return port
}

func sendByLID(end *node.Port, d *node.Datagram, lid wire.LID) {
	d.DLID, d.SLID, d.PathBits = lid, 0, 0
	end.SendMAD(d)
}
