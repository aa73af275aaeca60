package daemon

import (
	"context"
	"os"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

// GetStatus describes the instance.
var GetStatus = api.View("status", "Describe the fabric and its programs", api.Here, func(in *Instance, ctx context.Context, _ api.None) (Status, error) { return in.Status(ctx), nil })

// Status is the state of a fabric at one moment. PID, Dir and Started are those of the part that was asked.
type Status struct {
	PID     int       `json:"pid"`
	Dir     string    `json:"dir"`
	Started time.Time `json:"started"`
	// File is the fabric file as it was named, and is empty for the default fabric.
	File string `json:"file"`
	// Path is the absolute path of that file, unless it cannot be read again, as a pipe.
	Path string `json:"path,omitempty"`

	Hosts    int `json:"hosts"`
	Adapters int `json:"adapters"`
	Switches int `json:"switches"`
	Routers  int `json:"routers"`
	Links    int `json:"links"`
	// LinksDown counts the links that are not active, for whatever cause.
	LinksDown int `json:"links_down"`

	Programs []hosts.ProgramInfo `json:"programs"`
	Parts    []PartInfo          `json:"parts,omitempty"`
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

var statusOfPart = api.Internal("status/own", api.Here, (*Instance).ownStatus)

// Status describes the fabric.
func (in *Instance) Status(ctx context.Context) Status {
	t := in.Topology
	s := Status{
		PID: os.Getpid(), Dir: in.Dir, Started: in.started, File: in.file, Path: in.path,
		Hosts: len(in.Find.Hosts()), Switches: t.Count(topology.Switch),
		Routers: t.Count(topology.Router), Programs: []hosts.ProgramInfo{},
	}
	shares, _ := statusOfPart.On(in.API).Each(ctx, api.None{}) // a part that fails shows as away next time
	for _, share := range shares {
		s.Links, s.LinksDown, s.Programs = s.Links+share.Links, s.LinksDown+share.LinksDown, append(s.Programs, share.Programs...)
	}
	in.Fabric.Do(func() {
		if s.Adapters = len(in.Find.PhysicalNodes()) - s.Switches - s.Routers; in.Place.Mesh != nil {
			s.Parts = in.describeParts()
		}
	})
	return s
}

func (in *Instance) ownStatus(context.Context, api.None) (Status, error) {
	s := Status{Programs: in.hosts.Programs()}
	in.Fabric.Do(func() {
		in.Find.EachCable(func(p *link.Port) {
			if !in.Find.DescribesCable(p) {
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
	list := make([]PartInfo, len(in.Place.Mesh.Peers))
	for part, address := range in.Place.Mesh.Peers {
		list[part] = PartInfo{Part: part + 1, Address: address, State: "away"}
		if in.Place.IsPresent(part) {
			list[part].State = "joined"
		}
	}
	list[in.Place.Mesh.Part].State = "here"
	for _, h := range in.Find.Hosts() {
		list[in.Place.PartOf(in.Find.Node(h.Adapters[0]))].Hosts++
	}
	for i, part := range in.Place.Mesh.Owners {
		if in.Topology.Nodes[i].Kind == topology.Switch {
			list[part].Switches++
		}
	}
	return list
}
