package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/networks"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
)

// The routes for tenants. Each returns them all.
var (
	ListTenants  = api.View("tenants", "List the tenants", api.Gather, (*Instance).ownTenants)
	CreateTenant = api.Action("tenants/create", "Make a partition with its guests, virtual NICs and VLAN", api.Here, (*Instance).createTenant)
	DeleteTenant = api.Action("tenants/delete", "End a tenant, with all that was made for it", api.Here, (*Instance).deleteTenant)

	// A tenant is kept by the part that was asked to make it.
	endTenant = api.Internal("tenants/delete/own", api.AnyPart, (*Instance).endOwnTenant)
)

// A NewTenant is a partition and what goes with it.
type NewTenant struct {
	Name string `json:"name"`
	// PKey is 0 for the lowest that is free.
	PKey uint16 `json:"pkey"`
	// Hosts join the partition themselves. Each of GuestsOn gets a guest that does: NAME-1, NAME-2...
	Hosts    []string `json:"hosts"`
	GuestsOn []string `json:"guests_on"`
	// Exclusive puts the key first in the members' tables, and makes them limited members of the default partition.
	Exclusive bool `json:"exclusive"`
	// VLAN, unless 0, gives each member a virtual NIC in it, with an address from Subnet if that is set.
	VLAN   uint16       `json:"vlan"`
	Subnet netip.Prefix `json:"subnet,omitzero"`
}

// A TenantInfo is what was made for a tenant.
type TenantInfo struct {
	Name      string          `json:"name"`
	PKey      string          `json:"pkey"`
	Hosts     []string        `json:"hosts"`
	Guests    []string        `json:"guests"`
	Exclusive bool            `json:"exclusive"`
	VLAN      uint16          `json:"vlan"`
	VNICs     []networks.VNIC `json:"vnics"`

	// undo has what takes each step back, in the order of the steps.
	undo []func(context.Context) error
}

var tenantName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,47}$`)

func (in *Instance) ownTenants(context.Context, api.None) ([]TenantInfo, error) {
	return fabric.Locked(in.Fabric, func() ([]TenantInfo, error) { return append([]TenantInfo{}, in.edits.tenants...), nil })
}

func (in *Instance) checkTenant(req NewTenant) error {
	members := len(req.Hosts) + len(req.GuestsOn)
	switch {
	case !tenantName.MatchString(req.Name):
		return fmt.Errorf("%q cannot name a tenant: use a letter, and then up to 47 letters, digits, '_' and '-'", req.Name)
	case members == 0 || slices.Contains(req.Hosts, ""):
		return errors.New("a tenant needs a host or a guest")
	case req.Subnet.IsValid() && req.VLAN == 0:
		return errors.New("the subnet is for virtual NICs, which need a VLAN")
	case req.Subnet.IsValid() && (!req.Subnet.Addr().Is4() || int64(members)+2 > int64(1)<<(32-req.Subnet.Bits())):
		return fmt.Errorf("%v is not an IPv4 subnet with room for %d members", req.Subnet, members)
	case req.VLAN != 0:
		_, err := networks.ListVNICs.Call(context.Background(), in.API, api.None{})
		return err
	}
	return nil
}

// createTenant makes all of a tenant, or none of it.
func (in *Instance) createTenant(ctx context.Context, req NewTenant) ([]TenantInfo, error) {
	if err := in.checkTenant(req); err != nil {
		return nil, err
	}
	e := &in.edits
	e.provisioning.Lock()
	defer e.provisioning.Unlock()
	ctx = context.WithoutCancel(ctx)
	t := TenantInfo{Name: req.Name, Hosts: []string{}, Guests: []string{}, Exclusive: req.Exclusive, VLAN: req.VLAN, VNICs: []networks.VNIC{}}
	for _, step := range []func(context.Context, NewTenant, *TenantInfo) error{in.tenantMembers, in.tenantPartition, in.tenantNICs} {
		if err := step(ctx, req, &t); err != nil {
			t.dismantle(ctx)
			return nil, err
		}
	}
	in.Fabric.Do(func() { e.tenants = append(e.tenants, t) })
	return ListTenants.Call(ctx, in.API, api.None{})
}

// dismantle passes over what has been removed by other means.
func (t *TenantInfo) dismantle(ctx context.Context) {
	for _, undo := range slices.Backward(t.undo) {
		_ = undo(ctx)
	}
}

// undoWith returns a step that calls a route.
func undoWith[Req, Resp any](in *Instance, route api.Route[Req, Resp], req Req) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := route.Call(ctx, in.API, req)
		return err
	}
}

func (in *Instance) tenantMembers(ctx context.Context, req NewTenant, t *TenantInfo) error {
	for _, name := range req.Hosts {
		h, err := in.Find.Host(name)
		if err != nil {
			return err
		}
		if !slices.Contains(t.Hosts, h.Name) {
			t.Hosts = append(t.Hosts, h.Name)
		}
	}
	for i, at := range req.GuestsOn {
		guest := GuestRequest{Name: fmt.Sprintf("%s-%d", req.Name, i+1), At: at}
		if _, err := AddGuest.Call(ctx, in.API, guest); err != nil {
			return err
		}
		t.Guests, t.undo = append(t.Guests, guest.Name), append(t.undo, undoWith(in, RemoveGuest, guest))
	}
	return nil
}

func (in *Instance) tenantPartition(ctx context.Context, req NewTenant, t *TenantInfo) error {
	members := slices.Concat(t.Hosts, t.Guests)
	if req.VLAN != 0 {
		for _, g := range in.Topology.Gateways {
			members = append(members, g.Name)
		}
	}
	partitions, err := CreatePartition.Call(ctx, in.API, NewPartition{Name: req.Name, PKey: req.PKey, Full: members, Index0: req.Exclusive, IPoIB: true})
	if err != nil {
		return err
	}
	t.undo = append(t.undo, undoWith(in, DeletePartition, req.Name))
	var wereFull []string
	for _, p := range partitions {
		if p.Name == req.Name {
			t.PKey = p.PKey
		} else if p.PKey == partitions[0].PKey {
			wereFull = append(wereFull, p.Full...)
		}
	}
	if !req.Exclusive {
		return nil
	}
	wereFull = slices.DeleteFunc(wereFull, func(port string) bool {
		h, err := in.Find.Host(port)
		return err != nil || !slices.Contains(t.Hosts, h.Name)
	})
	t.undo = append(t.undo, undoWith(in, SetMembers, Members{"default", wereFull, "full"}))
	_, err = SetMembers.Call(ctx, in.API, Members{"default", slices.Concat(t.Hosts, t.Guests), "limited"})
	return err
}

func (in *Instance) tenantNICs(ctx context.Context, req NewTenant, t *TenantInfo) error {
	if req.VLAN == 0 {
		return nil
	}
	key, err := strconv.ParseUint(t.PKey, 0, 16)
	if err == nil {
		_, err = networks.BindVLAN.Call(ctx, in.API, networks.VLANBinding{VLAN: req.VLAN, PKey: wire.PKey(key)})
	}
	if err != nil {
		return err
	}
	address := req.Subnet.Masked().Addr()
	for _, host := range slices.Concat(t.Hosts, t.Guests) {
		nic := networks.VNIC{Host: host, Name: fmt.Sprintf("vlan%d", req.VLAN), VLAN: req.VLAN}
		if req.Subnet.IsValid() {
			address = address.Next()
			nic.Address = netip.PrefixFrom(address, req.Subnet.Bits())
		}
		if nic, err = networks.AddVNIC.Call(ctx, in.API, nic); err != nil {
			return err
		}
		t.VNICs, t.undo = append(t.VNICs, nic), append(t.undo, undoWith(in, networks.RemoveVNIC, nic))
	}
	return nil
}

// A TenantName names a tenant.
type TenantName struct {
	Name string `json:"name"`
}

func (in *Instance) deleteTenant(ctx context.Context, req TenantName) ([]TenantInfo, error) {
	_, err := needMaster.Call(ctx, in.API, api.None{})
	if err == nil {
		_, err = endTenant.Call(ctx, in.API, req)
	}
	if err != nil {
		return nil, err
	}
	return ListTenants.Call(ctx, in.API, api.None{})
}

func (in *Instance) endOwnTenant(ctx context.Context, req TenantName) (api.None, error) {
	e := &in.edits
	e.provisioning.Lock()
	defer e.provisioning.Unlock()
	t, err := fabric.Locked(in.Fabric, func() (t TenantInfo, _ error) {
		i := slices.IndexFunc(e.tenants, func(t TenantInfo) bool { return t.Name == req.Name })
		if i < 0 {
			return t, fmt.Errorf(`there is no tenant %q; "softib tenant list" shows them`, req.Name)
		}
		t = e.tenants[i]
		e.tenants = slices.Delete(e.tenants, i, i+1)
		return t, nil
	})
	t.dismantle(context.WithoutCancel(ctx))
	return api.None{}, err
}
