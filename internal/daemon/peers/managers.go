package peers

import (
	"slices"

	"github.com/softib/softib/topology"
)

// startOwnManagers starts the managers that are in this part. A subnet for which none was
// asked gets one, and a standby in another part.
func (ps *Peers) startOwnManagers() (err error) {
	if ps.NoManager {
		return nil
	}
	asked := ps.Managers
	if len(asked) == 0 {
		asked = ps.Topology.Managers
	}
	var places []topology.Endpoint
	ps.Fabric.Enter()
	defer ps.Fabric.Leave()
	for _, spec := range asked {
		if spec.At == "" {
			continue
		}
		at, err := ps.Fabric.Index.EndPort(spec.At)
		if err == nil && ps.Place.IsHere(ps.Find.Node(at.Node)) {
			_, err = ps.Cluster.StartManager(spec)
		}
		if err != nil {
			return err
		}
		places = append(places, at)
	}
	for i, subnet := range ps.Topology.Subnets() {
		if !slices.ContainsFunc(places, func(at topology.Endpoint) bool { return ps.Cluster.SubnetOf(at) == i }) && err == nil {
			err = ps.placeManagers(subnet)
		}
	}
	return err
}

// placeManagers uses the switches of the subnet's first ports in two different parts.
func (ps *Peers) placeManagers(subnet topology.Subnet) error {
	masterPart := -1
	for _, e := range subnet.EndPorts {
		node, spec := e.Node, topology.Manager{At: ps.Topology.PortName(e), Priority: new(uint8(0))}
		if peer, _ := ps.Fabric.Index.Peer(e); len(subnet.Switches) > 0 {
			node, spec.At = peer.Node, ps.Topology.Nodes[peer.Node].Name
		}
		switch part := ps.Place.Mesh.Owners[node]; {
		case masterPart < 0 && part == ps.Place.Mesh.Part:
			*spec.Priority++
			_, err := ps.Cluster.StartManager(spec)
			return err
		case masterPart < 0:
			masterPart = part
		case part != masterPart:
			if part == ps.Place.Mesh.Part {
				ps.standbys = append(ps.standbys, spec)
			}
			return nil
		}
	}
	return nil
}

// startStandbys is called, with the fabric locked, when all parts are present. A standby that
// started sooner would become master of its own share, and give out LIDs that must then change.
func (ps *Peers) startStandbys() {
	if !ps.Place.Mesh.HasHeardAll() {
		return // a cable that was laid while this part was away may be its only way to the master
	}
	for _, spec := range ps.standbys {
		if _, err := ps.Cluster.StartManager(spec); err != nil {
			ps.Log.Warn("the standby manager did not start", "error", err)
		}
	}
	ps.standbys = nil
}
