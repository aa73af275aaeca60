package fabric

import (
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// Replace puts a new unit of the same make in the place of node i, on the same cables. It has the GUIDs
// of unit, and empty tables. The node is the same Go value, so that all that refers to it goes on.
func (f *Fabric) Replace(i int, unit *topology.Node) {
	n := f.Node(i).Common()
	powered := n.Ports[1].Powered()
	n.SetPower(false)
	switch self := n.Self.(type) {
	case *switches.Switch:
		self.ClearTables()
	case *adapter.Adapter:
		self.Unplug()
	}
	f.NoteReplacement(i, unit)
	n.ResetPorts()
	agent.Of(n).Reset()
	n.SetPower(powered)
}

// NoteReplacement only gives node i the identity of unit. That is all that a node of another part
// needs: its ports here stand in for the real ones, and follow what that part says of them.
func (f *Fabric) NoteReplacement(i int, unit *topology.Node) {
	f.Node(i).Common().TakeIdentity(unit)
	if f.replacements == nil {
		f.replacements = map[wire.GUID]topology.Endpoint{}
	}
	for port, guid := range unit.PortGUIDs {
		f.replacements[guid] = topology.Endpoint{Node: i, Port: port}
	}
	delete(f.replacements, 0) // an adapter has no port 0
}

// ByGUID finds a port of the topology by the GUID that it has there, or by that of a replacement.
func (f *Fabric) ByGUID(guid wire.GUID) (topology.Endpoint, bool) {
	if at, replaced := f.replacements[guid]; replaced {
		return at, true
	}
	return f.Index.ByGUID(guid)
}
