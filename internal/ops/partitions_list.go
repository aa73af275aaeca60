package ops

import (
	"context"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/ops/description"
)

// ListPartitions gives each master's partitions. While there is no master, it gives those that the next will have.
var ListPartitions = api.View("partitions", "List the partitions", api.Here, (*Fabric).listPartitions)

var mastersPartitions = api.Internal("partitions/masters", api.Gather, (*Fabric).ownMastersPartitions)

// PartitionInfo describes a partition as one master has it.
type PartitionInfo struct {
	Name string `json:"name"`
	PKey string `json:"pkey"`
	// Manager is empty while there is no master.
	Manager string `json:"manager"`
	// Tenant is set if the partition belongs to one.
	Tenant string `json:"tenant,omitempty"`
	SL     uint8  `json:"sl"`
	// Full and Limited are the ports that hold each key.
	Full    []string    `json:"full"`
	Limited []string    `json:"limited"`
	Groups  []GroupInfo `json:"groups"`
}

// GroupInfo describes a multicast group.
type GroupInfo struct {
	MGID    string  `json:"mgid"`
	MLID    ib.LID  `json:"mlid"`
	MTU     int     `json:"mtu"`
	Gbps    float64 `json:"gbps"`
	Members int     `json:"members"`
}

func (f *Fabric) listPartitions(ctx context.Context, _ api.None) ([]PartitionInfo, error) {
	list, err := mastersPartitions.Call(ctx, f.API, api.None{})
	if len(list) > 0 || err != nil {
		return list, err
	}
	if _, err := f.steerablePrograms(ctx); err != nil {
		return nil, err
	}
	return describedPartitions(f.Description())
}

func describePartition(d *description.Description, p *policy.Partition, holders manager.Holders) PartitionInfo {
	info := PartitionInfo{
		Name: p.Name, PKey: p.PKey.String(), SL: uint8(p.SL), Full: d.PortNames(holders.Full), Limited: d.PortNames(holders.Limited), Groups: []GroupInfo{},
	}
	if d.Tenant(p.Name) != nil {
		info.Tenant = p.Name
	}
	return info
}

func (f *Fabric) ownMastersPartitions(ctx context.Context, _ api.None) (list []PartitionInfo, _ error) {
	const mbpsPerGbps = 1000
	masters, err := fabric.Locked(f.Fabric, func() ([]cluster.Master, error) { return f.Command(ctx, manager.Command{Describe: true}) })
	for _, m := range masters {
		for i := range m.Partitions {
			info := describePartition(f.Description(), &m.Partitions[i], m.Holders[i])
			for _, g := range m.Groups {
				if g.PKey.Base() == m.Partitions[i].PKey {
					info.Groups = append(info.Groups, GroupInfo{g.MGID.String(), g.MLID, g.MTU.Bytes(), float64(g.Rate.Mbps()) / mbpsPerGbps, g.Members})
				}
			}
			info.Manager = m.Name
			list = append(list, info)
		}
	}
	return list, err
}

// describedPartitions lists the partitions of a description, each once, with the ports that it names.
func describedPartitions(d *description.Description) (list []PartitionInfo, _ error) {
	members, seen := d.Members(), map[ib.PKey]bool{}
	for _, given := range slices.Concat(d.CommonPartitions(), plan.ListedPartitions(&d.Sections)) {
		if seen[given.PKey] {
			continue
		}
		seen[given.PKey] = true
		p, err := policy.PartitionFromTopology(d.Index, given)
		if err != nil {
			return nil, err
		}
		var holders manager.Holders
		for _, m := range members {
			place := p.Membership(m)
			if place >= policy.Full {
				holders.Full = append(holders.Full, m.GUID)
			}
			if place == policy.Limited || place == policy.Both {
				holders.Limited = append(holders.Limited, m.GUID)
			}
		}
		list = append(list, describePartition(d, &p, holders))
	}
	return list, nil
}
