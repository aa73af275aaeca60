package ops

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// The routes for tenants. Each returns them all.
var (
	ListTenants  = api.View("tenants", "List the tenants", api.Here, (*Fabric).listTenants)
	CreateTenant = operation("tenants/create", "Make a partition with its guests, virtual NICs and VLAN", answerWith[NewTenant](ListTenants))
	DeleteTenant = operation("tenants/delete", "End a tenant, with all that was made for it", answerWith[TenantRemoval](ListTenants))
)

// A NewTenant is a tenant to make. Its fields are those of a fabric file.
type NewTenant struct {
	Name string `json:"name"`
	// PKey is 0 for the lowest that is free.
	PKey uint16 `json:"pkey" range:"0x1..0xffff"`
	// Hosts join the partition themselves. Each of GuestsOn gets a guest that does: NAME-1, NAME-2...
	Hosts    []string `json:"hosts"`
	GuestsOn []string `json:"guests_on"`
	// Exclusive puts the key first in the members' tables, and makes them limited members of the default partition.
	Exclusive bool `json:"exclusive"`
	// VLAN, unless 0, gives each member a virtual NIC in it, with an address from Subnet if that is set.
	VLAN   uint16       `json:"vlan" range:"1..4094"`
	Subnet netip.Prefix `json:"subnet,omitzero"`
}

func (op NewTenant) edit(d *draft) (err error) {
	t := plan.Tenant{Name: op.Name, Exclusive: op.Exclusive, VLAN: op.VLAN, Subnet: op.Subnet}
	if err := cmp.Or(plan.CheckTenantName(op.Name), d.checkMasters()); err != nil {
		return err
	} else if op.VLAN != 0 && !d.fabric.opts.Isolate {
		return ErrNotIsolated
	}
	if t.PKey, err = d.claimPartition(op.Name, ib.PKey(op.PKey)); err != nil {
		return err
	}
	if t.Hosts, err = resolveAll(op.Hosts, d.host); err != nil {
		return err
	}
	if t.GuestsOn, err = resolveAll(op.GuestsOn, d.hostPort); err != nil {
		return err
	}
	seen := map[string]bool{}
	t.Hosts = slices.DeleteFunc(t.Hosts, func(name string) (repeated bool) {
		repeated, seen[name] = seen[name], true
		return repeated
	})
	for _, g := range t.Guests() {
		if err := d.claimName(g.Name, "guest"); err != nil {
			return err
		}
		d.giveAddress(g.Name)
	}
	if t.Exclusive {
		d.adoptFromProgram(plan.DefaultPKey) // in which the members become limited
	}
	d.Tenants = append(plan.KeyedTenants(&d.Sections), t)
	d.Reindex()
	for _, p := range d.programs {
		err = cmp.Or(err, d.Index.CheckManagerPlace(p.Name))
	}
	return err
}

// resolveAll resolves each name of a list that may have ranges.
func resolveAll(patterns []string, resolve func(string) (string, error)) (names []string, _ error) {
	const most = 65536
	for _, pattern := range patterns {
		for _, name := range plan.ExpandAll([]string{pattern}) {
			resolved, err := resolve(name)
			if err != nil {
				return nil, err
			} else if len(names) == most {
				return nil, fmt.Errorf("a list has at most %d names", most)
			}
			names = append(names, resolved)
		}
	}
	return names, nil
}

// A TenantRemoval ends a tenant, with its partition, its guests and its virtual NICs.
type TenantRemoval struct {
	Name string `json:"name"`
}

func (op TenantRemoval) edit(d *draft) error {
	if d.Tenant(op.Name) == nil {
		return fmt.Errorf(`there is no tenant %q; "softib tenant list" shows them`, op.Name)
	} else if err := d.checkMasters(); err != nil {
		return err
	}
	d.Tenants = slices.DeleteFunc(plan.KeyedTenants(&d.Sections), func(t plan.Tenant) bool { return t.Name == op.Name })
	d.Prune()
	return nil
}

// A TenantInfo is what was made for a tenant.
type TenantInfo struct {
	Name      string   `json:"name"`
	PKey      string   `json:"pkey"`
	Hosts     []string `json:"hosts"`
	Guests    []string `json:"guests"`
	Exclusive bool     `json:"exclusive"`
	VLAN      uint16   `json:"vlan"`
	VNICs     []VNIC   `json:"vnics"`
}

func (f *Fabric) listTenants(ctx context.Context, _ api.None) ([]TenantInfo, error) {
	made, _ := ListVNICs.Call(ctx, f.API, api.None{}) // without it, each shows as down
	list := []TenantInfo{}
	for _, t := range plan.KeyedTenants(&f.Description().Sections) {
		info := TenantInfo{
			Name: t.Name, PKey: t.PKey.String(), Hosts: append([]string{}, plan.ExpandAll(t.Hosts)...), Guests: []string{},
			Exclusive: t.Exclusive, VLAN: t.VLAN, VNICs: []VNIC{},
		}
		for _, g := range t.Guests() {
			info.Guests = append(info.Guests, g.Name)
		}
		for _, v := range t.VNICs() {
			nic := VNIC{Host: v.Host, Name: v.Name, VLAN: v.VLAN, Address: v.Address}
			if i := slices.IndexFunc(made, func(m VNIC) bool { return m.Host == v.Host && m.Guest == "" && m.Name == v.Name }); i >= 0 {
				nic = made[i]
			}
			info.VNICs = append(info.VNICs, nic)
		}
		list = append(list, info)
	}
	return list, nil
}
