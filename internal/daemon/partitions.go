package daemon

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/topology"
)

// The routes for partitions. Each change is made in every subnet, and returns the new list.
var (
	ListPartitions = api.View("partitions", "List the partitions", api.AnyPart, func(in *Instance, ctx context.Context, _ api.None) ([]PartitionInfo, error) {
		return fabric.Locked(in.Fabric, func() ([]PartitionInfo, error) { return in.listPartitions(ctx) })
	})
	CreatePartition = api.Action("partitions/create", "Make a partition", api.Here, repartition("partitions/create", (*Instance).createPartition))
	DeletePartition = api.Action("partitions/delete", "End a partition, by name or key", api.Here, repartition("partitions/delete", (*Instance).deletePartition))
	SetMembers      = api.Action("partitions/members", "Change the membership of ports in a partition", api.Here, repartition("partitions/members", (*Instance).setMembers))
)

// PartitionInfo describes a partition as one master has it.
type PartitionInfo struct {
	Name    string `json:"name"`
	PKey    string `json:"pkey"`
	Manager string `json:"manager"`
	SL      uint8  `json:"sl"`
	// Full and Limited are the ports that hold each key.
	Full    []string    `json:"full"`
	Limited []string    `json:"limited"`
	Groups  []GroupInfo `json:"groups"`
}

// GroupInfo describes a multicast group.
type GroupInfo struct {
	MGID    string   `json:"mgid"`
	MLID    wire.LID `json:"mlid"`
	MTU     int      `json:"mtu"`
	Gbps    float64  `json:"gbps"`
	Members int      `json:"members"`
}

var notePartitions = api.Internal("partitions/edited", api.Here, func(in *Instance, _ context.Context, _ api.None) (api.None, error) {
	in.Fabric.Do(func() { in.edits.partitions = true })
	return api.None{}, nil
})

func repartition[Req any](name string, change func(*Instance, context.Context, Req) error) api.Handler[*Instance, Req, []PartitionInfo] {
	steered := steer(name, change)
	return func(in *Instance, ctx context.Context, req Req) ([]PartitionInfo, error) {
		if _, err := steered(in, ctx, req); err != nil {
			return nil, err
		}
		_, _ = notePartitions.On(in.API).Each(ctx, api.None{}) // a part that fails cannot become the master's
		return ListPartitions.Call(ctx, in.API, api.None{})
	}
}

func (in *Instance) listPartitions(ctx context.Context) (list []PartitionInfo, err error) {
	err = in.eachMaster(ctx, func(m *cluster.Master) error {
		for i, p := range m.Partitions {
			info := PartitionInfo{Name: p.Name, PKey: topology.PKey(p.PKey).String(), Manager: m.Name, SL: uint8(p.SL), Groups: []GroupInfo{}}
			info.Full, info.Limited = in.portNames(m.Holders[i].Full), in.portNames(m.Holders[i].Limited)
			for _, g := range m.Groups {
				if g.PKey.Base() == p.PKey {
					const mbpsPerGbps = 1000
					info.Groups = append(info.Groups, GroupInfo{g.MGID.String(), g.MLID, g.MTU.Bytes(), float64(g.Rate.Mbps()) / mbpsPerGbps, g.Members})
				}
			}
			list = append(list, info)
		}
		return nil
	})
	return list, err
}

func (in *Instance) portNames(guids []wire.GUID) []string {
	names := make([]string, len(guids))
	for i, guid := range guids {
		names[i] = guid.String()
		if e, err := in.Fabric.Index.EndPort(names[i]); err == nil {
			names[i] = in.Cluster.PortName(e)
		} else if n := in.Find.AddedAdapter(names[i]); n != nil {
			names[i] = n.Info.Host
		}
	}
	return names
}

// findPartition takes a name or a key.
func findPartition(list policy.Partitions, name string) *policy.Partition {
	if i := slices.IndexFunc(list, func(p policy.Partition) bool { return p.Name == name }); i >= 0 {
		return &list[i]
	}
	if key, err := strconv.ParseUint(name, 0, 16); err == nil {
		return list.Find(wire.PKey(key))
	}
	if name == "default" && len(list) > 0 {
		return &list[0]
	}
	return nil
}

// A NewPartition is a partition to make. Its fields are those of a fabric file.
type NewPartition struct {
	Name    string   `json:"name"`
	PKey    uint16   `json:"pkey"`
	Full    []string `json:"full"`
	Limited []string `json:"limited"`
	Index0  bool     `json:"index0"`
	IPoIB   bool     `json:"ipoib"`
	SL      uint8    `json:"sl"`
	MTU     int      `json:"mtu"`
	Rate    string   `json:"rate"`
}

func (in *Instance) createPartition(ctx context.Context, req NewPartition) error {
	given := topology.Partition{
		Name: req.Name, PKey: topology.PKey(req.PKey), Full: in.Find.WithAdded(req.Full), Limited: in.Find.WithAdded(req.Limited),
		Index0: req.Index0, IPoIB: req.IPoIB,
		GroupSettings: topology.GroupSettings{SL: req.SL, MTU: req.MTU},
	}
	if req.Rate != "" {
		if err := given.Rate.UnmarshalText([]byte(req.Rate)); err != nil {
			return err
		}
	}
	var all policy.Partitions
	if err := in.eachMaster(ctx, func(m *cluster.Master) error { all = append(all, m.Partitions...); return nil }); err != nil {
		return err
	}
	for key := topology.PKey(1); given.PKey == 0 && key < topology.DefaultPKey; key++ {
		if all.Find(wire.PKey(key)) == nil {
			given.PKey = key
		}
	}
	if given.Name == "" {
		return errors.New("a partition needs a name")
	} else if _, err := strconv.ParseUint(given.Name, 0, 16); err == nil {
		return fmt.Errorf("the name %q could be taken for a key; choose a word, and give the key with --pkey", given.Name)
	} else if findPartition(all, given.Name) != nil {
		return fmt.Errorf("there is already a partition %q", given.Name)
	} else if old := all.Find(wire.PKey(given.PKey)); old != nil {
		return fmt.Errorf("%v is already the key of the partition %q", given.PKey.Base(), old.Name)
	}
	draft := *in.Topology
	draft.Partitions = []topology.Partition{given}
	if err := draft.Validate(); err != nil {
		return errors.New(draftPlace.ReplaceAllString(err.Error(), "$1"))
	}
	p, err := policy.PartitionFromTopology(in.Fabric.Index, given)
	if err != nil {
		return err
	}
	return in.eachMaster(ctx, func(m *cluster.Master) error { return m.Execute(manager.Command{SetPartition: &p}) })
}

// withPartition calls f for each master that has a partition, with a copy of it.
func (in *Instance) withPartition(ctx context.Context, name string, f func(*cluster.Master, policy.Partition) error) error {
	found := false
	err := in.eachMaster(ctx, func(m *cluster.Master) error {
		p := findPartition(m.Partitions, name)
		if p == nil {
			return nil
		}
		found = true
		return f(m, *p)
	})
	if err == nil && !found {
		return fmt.Errorf(`there is no partition %q; see "softib sm partition list"`, name)
	}
	return err
}

func (in *Instance) deletePartition(ctx context.Context, name string) error {
	return in.withPartition(ctx, name, func(m *cluster.Master, p policy.Partition) error {
		return m.Execute(manager.Command{RemovePartition: p.PKey})
	})
}

// Members gives ports a place in a partition: "full", "limited", "both" or "none".
type Members struct {
	Partition string   `json:"partition"`
	Ports     []string `json:"ports"`
	Place     string   `json:"place"`
}

var places = map[string]policy.Membership{"none": policy.Outside, "limited": policy.Limited, "full": policy.Full, "both": policy.Both}

func (in *Instance) setMembers(ctx context.Context, req Members) error {
	place, ok := places[req.Place]
	if !ok {
		return fmt.Errorf("%q is not a place in a partition: want full, limited, both or none", req.Place)
	}
	set, err := in.Fabric.Index.Select(in.Find.WithAdded(req.Ports))
	if err != nil {
		return err
	}
	return in.withPartition(ctx, req.Partition, func(m *cluster.Master, p policy.Partition) error {
		if p.PKey == policy.DefaultPartition && place == policy.Outside {
			return errors.New("every port is in the default partition, by which it reaches the manager; to keep ports apart, add them to it with --limited")
		}
		return m.Execute(manager.Command{SetPartition: new(p.With(set, place, m.Members))})
	})
}

// draftPlace is where an error lies in a fabric file that the user never wrote. The name of a setting stays.
var draftPlace = regexp.MustCompile(`partitions\[0\](?:\.((?:pkey|sl|mtu|rate): )|\S*: )`)
