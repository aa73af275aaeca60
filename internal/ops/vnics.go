package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
)

// The routes for virtual Ethernet adapters, which need isolated hosts.
var (
	ListVNICs  = api.View("vnics", "List the virtual NICs", api.Gather, (*Fabric).ownVNICs)
	AddVNIC    = operation("vnics/add", "Add a virtual NIC", addedVNIC)
	RemoveVNIC = operation("vnics/remove", "Remove a virtual NIC", noAnswer[VNICRemoval])
	MoveVNICs  = operation("vnics/move", "Move a guest's virtual NICs to another host", noAnswer[VNICMove])
)

// CodeNotIsolated marks ErrNotIsolated.
const CodeNotIsolated = "not-isolated"

// ErrNotIsolated refuses what needs the hosts to have networks of their own.
var ErrNotIsolated = api.WithCode(errors.New("the hosts are not isolated: they share this machine's network, and can have no interface of their own"), CodeNotIsolated)

// A VNIC is a virtual Ethernet adapter. As an operation, it adds one.
type VNIC struct {
	Host  string `json:"host"`
	Guest string `json:"guest,omitempty"`
	Name  string `json:"name"`
	VLAN  uint16 `json:"vlan" range:"0..4094"`
	MAC   string `json:"mac"`
	// Address is the one that it was made with.
	Address netip.Prefix `json:"address,omitzero"`
	// Up is set if its host is on its VLAN's hub.
	Up bool `json:"up"`
}

func (op VNIC) edit(d *draft) error {
	host, err := d.hostInVLAN(op.Host, op.VLAN)
	d.VNICs = append(d.VNICs, plan.VNIC{Host: host, Guest: op.Guest, Name: op.Name, VLAN: op.VLAN, MAC: op.MAC, Address: op.Address})
	return err
}

// hostInVLAN resolves a host, and refuses one that is not in the partition of a VLAN.
func (d *draft) hostInVLAN(name string, vlan uint16) (string, error) {
	if !d.fabric.opts.Isolate {
		return "", ErrNotIsolated
	}
	host, err := d.host(name)
	partitions := d.CommonPartitions()
	i := slices.IndexFunc(partitions, func(p plan.Partition) bool { return p.VLAN == vlan })
	if err != nil || vlan == 0 || i < 0 {
		return host, err
	}
	p, err := policy.PartitionFromTopology(d.Index, partitions[i])
	names := []string{host}
	for _, g := range d.AllGuests() { // a host holds the keys of its guests
		if d.Index.HostOf(g.At) == host {
			names = append(names, g.Name)
		}
	}
	ports, _ := d.Index.Select(names) // the description has them all
	for guid := range ports.GUIDs {
		if p.Membership(policy.Member{GUID: guid, Type: mad.NodeAdapter}) != policy.Outside {
			return host, err
		}
	}
	return "", fmt.Errorf("VLAN %d is in partition %v, and %s is not", vlan, p.PKey, host)
}

// A VNICRemoval removes the interface Name of a Guest, or if that is empty of a Host.
// The other fields are ignored.
type VNICRemoval VNIC

func (op VNICRemoval) edit(d *draft) error {
	owner := cmp.Or(op.Guest, op.Host)
	switch i := slices.IndexFunc(d.AllVNICs(), func(v plan.VNIC) bool { return v.Owner() == owner && v.Name == op.Name }); {
	case i < 0 && !d.fabric.opts.Isolate:
		return ErrNotIsolated
	case i < 0:
		return fmt.Errorf(`%s has no virtual adapter %q; "softib vnic list" shows them`, owner, op.Name)
	case i >= len(d.VNICs):
		return fmt.Errorf("%s of %s belongs to a tenant; delete the tenant to remove it", op.Name, owner)
	default:
		d.VNICs = slices.Delete(d.VNICs, i, i+1)
		return nil
	}
}

// A VNICMove puts a Guest that has only Ethernet on another Host. Its programs and connections go on.
// The other fields are ignored.
type VNICMove VNIC

func (op VNICMove) edit(d *draft) error {
	err := fmt.Errorf(`there is no guest %q; "softib vnic list" shows the guests`, op.Guest)
	if !d.fabric.opts.Isolate {
		return ErrNotIsolated
	}
	for i := range d.VNICs {
		v, from := &d.VNICs[i], d.VNICs[i].Host
		if v.Guest != op.Guest || op.Guest == "" {
			continue
		}
		if v.Host, err = d.hostInVLAN(op.Host, v.VLAN); err == nil {
			err = d.checkSamePart(from, v.Host)
		}
		if err != nil {
			break
		}
	}
	return err
}

func addedVNIC(ctx context.Context, f *Fabric, op VNIC) (VNIC, error) {
	if h, err := f.Find.Host(op.Host); err == nil {
		op.Host = h.Name
	}
	made, err := ListVNICs.Call(ctx, f.API, api.None{})
	if i := slices.IndexFunc(made, func(v VNIC) bool { return v.Host == op.Host && v.Guest == op.Guest && v.Name == op.Name }); i >= 0 {
		return made[i], err
	}
	return op, err // its part is away
}

func (f *Fabric) ownVNICs(context.Context, api.None) ([]VNIC, error) {
	if !f.opts.Isolate {
		return nil, ErrNotIsolated
	}
	f.following.Lock()
	defer f.following.Unlock()
	if f.networks.Networks == nil {
		return nil, nil
	}
	return f.networks.VNICs(), nil
}
