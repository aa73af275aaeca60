package daemon

import (
	"context"
	"os"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

// GetStatus describes the instance.
var GetStatus = view("status", func(in *Instance, ctx context.Context, _ None) (Status, error) { return in.Status(ctx), nil })

// Status is the state of a fabric at one moment. PID, Dir and Started are those of the part that was asked.
type Status struct {
	PID     int       `json:"pid"`
	Dir     string    `json:"dir"`
	Started time.Time `json:"started"`
	// File is the fabric file as it was named, and is empty for the default fabric.
	File string `json:"file"`

	Hosts    int `json:"hosts"`
	Adapters int `json:"adapters"`
	Switches int `json:"switches"`
	Routers  int `json:"routers"`
	Links    int `json:"links"`
	// LinksDown counts the links that are not active, for whatever cause.
	LinksDown int `json:"links_down"`

	Programs []ProgramInfo `json:"programs"`
	Parts    []PartInfo    `json:"parts,omitempty"`
}

// A PartInfo describes one part of a fabric. Parts are counted from 1.
type PartInfo struct {
	Part    int    `json:"part"`
	Address string `json:"address"`
	// State is "here", "joined" or "away".
	State    string `json:"state"`
	Hosts    int    `json:"hosts"`
	Switches int    `json:"switches"`
}

var statusOfPart = private("part/status", (*Instance).ownStatus)

// Status describes the fabric.
func (in *Instance) Status(ctx context.Context) Status {
	t := in.Topology
	s := Status{
		PID: os.Getpid(), Dir: in.Dir, Started: in.started, File: in.File,
		Hosts: len(in.hosts()), Switches: t.Count(topology.Switch),
		Routers: t.Count(topology.Router), Programs: []ProgramInfo{},
	}
	shares, _ := statusOfPart.onEachPart(ctx, in, None{}) // a part that fails shows as away next time
	for _, share := range shares {
		s.Links, s.LinksDown, s.Programs = s.Links+share.Links, s.LinksDown+share.LinksDown, append(s.Programs, share.Programs...)
	}
	in.Fabric.Do(func() {
		if s.Adapters = len(in.physicalNodes()) - s.Switches - s.Routers; in.mesh != nil {
			s.Parts = in.describeParts()
		}
	})
	return s
}

func (in *Instance) ownStatus(context.Context, None) (Status, error) {
	s := Status{Programs: in.programs()}
	in.Fabric.Do(func() {
		in.eachCable(func(p *link.Port) {
			if !in.speaksFor(p) {
				return
			}
			if s.Links++; min(p.State, p.Peer().State) != link.Active {
				s.LinksDown++
			}
		})
	})
	return s, nil
}

func (in *Instance) describeParts() []PartInfo {
	list := make([]PartInfo, len(in.mesh.Peers))
	for part, address := range in.mesh.Peers {
		list[part] = PartInfo{Part: part + 1, Address: address, State: "away"}
		if in.isPresent(part) {
			list[part].State = "joined"
		}
	}
	list[in.mesh.Part].State = "here"
	for _, h := range in.hosts() {
		list[in.partOf(in.node(h.Adapters[0]))].Hosts++
	}
	for i, part := range in.mesh.Owners {
		if in.Topology.Nodes[i].Kind == topology.Switch {
			list[part].Switches++
		}
	}
	return list
}
