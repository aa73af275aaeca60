package description

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A Draft is a copy of a description for operations to edit. Its lists and maps are its own, but what
// their items refer to is shared: replace a list inside an item, and never change it. Nodes is shared too.
type Draft struct {
	Description
	from *Description
}

// Edit returns a draft of the next description.
func (d *Description) Edit() *Draft {
	f, r := *d.Fabric, d.Run
	f.Links, f.Addresses, f.Aliases = slices.Clone(f.Links), maps.Clone(f.Addresses), maps.Clone(f.Aliases)
	f.Guests, f.Tenants, f.VNICs, f.Managers = slices.Clone(f.Guests), slices.Clone(f.Tenants), slices.Clone(f.VNICs), slices.Clone(f.Managers)
	f.Partitions, f.Overrides, f.Gateways = slices.Clone(f.Partitions), slices.Clone(f.Overrides), slices.Clone(f.Gateways)
	r.Faults, r.Mirrors, r.Stopped, r.Adopted = slices.Clone(r.Faults), slices.Clone(r.Mirrors), slices.Clone(r.Stopped), slices.Clone(r.Adopted)
	r.Cables, r.Beside, r.Replaced = maps.Clone(r.Cables), maps.Clone(r.Beside), maps.Clone(r.Replaced)
	return &Draft{Description{Fabric: &f, Index: d.Index, Run: r, Revision: d.Revision, file: d.file}, d}
}

// Reindex brings Index up to date, after a change of hosts, guests, tenants or cabling.
func (d *Draft) Reindex() { d.Index = plan.NewIndex(d.Fabric) }

// Finish checks the draft, and returns it as a description. The draft must not be used afterwards.
func (d *Draft) Finish() (*Description, error) {
	// The result points into the draft. If the draft kept its link to the description before, no description could ever be freed.
	defer func() { d.from = nil }()
	if SameCabling(&d.Description, d.from) && reflect.DeepEqual(&d.Sections, &d.from.Sections) {
		return &d.Description, nil // pulling and degrading cables is quick on any fabric
	}
	d.Reindex()
	d.tidyPartitions()
	d.Guests, d.Tenants, d.VNICs, d.Managers = orNil(d.Guests), orNil(d.Tenants), orNil(d.VNICs), orNil(d.Managers)
	if err := d.Validate(); err != nil {
		return nil, WithoutPlace(err)
	}
	return &d.Description, d.checkVLANsStay()
}

// orNil returns nil for an empty list, so that a saved file leaves its section out.
func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

// WithoutPlace drops where a flaw lies in a fabric file that the user never wrote. Operations leave
// some sections alone, and a flaw in one of those keeps its place.
func WithoutPlace(err error) error {
	flaw, ok := errors.AsType[*plan.Flaw](err)
	if !ok || len(flaw.At) == 0 {
		return err
	}
	if section := flaw.At[0]; section == "storage" || section == "routing" || section == "subnets" && len(flaw.At) == 3 {
		return fmt.Errorf("the fabric file needs what this change would take away: %w", err)
	}
	return errors.New(flaw.Message)
}

// checkVLANsStay refuses to move a VLAN to another partition under the virtual NICs that are in it.
func (d *Draft) checkVLANsStay() error {
	if len(d.VNICs) == 0 {
		return nil
	}
	before, after := d.from.VLANs(), d.VLANs()
	for _, v := range d.VNICs {
		if before[v.VLAN] != after[v.VLAN] {
			return fmt.Errorf("VLAN %d would move to another partition, and %s has the virtual NIC %s in it; remove that first", v.VLAN, v.Owner(), v.Name)
		}
	}
	return nil
}

// CountEdit records that a part of the fabric has made this change.
func (d *Draft) CountEdit(part int) {
	edits := make([]int, max(len(d.Run.Edits), part+1))
	copy(edits, d.Run.Edits)
	edits[part]++
	d.Run.Edits = edits
}

// SetAddress fixes the address of a host or a guest.
func (d *Draft) SetAddress(name string, address netip.Addr) { put(&d.Addresses, name, address) }

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// NewHostNode returns the one adapter of a host that is added at run time. Its GUID follows from the
// name, and it is of the same make as the first host's.
func (d *Description) NewHostNode(name string) plan.Node {
	n, guid := plan.NewAdapter(name, plan.DefaultDevice, 1), plan.Guest{Name: name}.PortGUID()
	n.GUID, n.SystemGUID, n.PortGUIDs[1] = guid, guid, guid
	if i := slices.IndexFunc(d.file.Nodes, func(n plan.Node) bool { return n.Host != "" }); i >= 0 {
		first := &d.file.Nodes[i]
		n.VendorID, n.DeviceID, n.Model = first.VendorID, first.DeviceID, first.Model
		plan.RenameDevice(&n, plan.DriverName(n.Model, n.Device))
	}
	return n
}

// AddHost adds a host with no cable, in the part of a switch, and returns its port.
func (d *Draft) AddHost(name, beside string) plan.Endpoint {
	d.Nodes = append(slices.Clip(d.Nodes), d.NewHostNode(name))
	put(&d.Run.Beside, name, beside)
	return plan.Endpoint{Node: len(d.Nodes) - 1, Port: 1}
}

// RemoveHosts takes away hosts with their cables. Prune drops what else names them.
func (d *Draft) RemoveHosts(names ...string) {
	if len(names) == 0 {
		return
	}
	position, kept := make([]int, len(d.Nodes)), make([]plan.Node, 0, len(d.Nodes))
	for i, n := range d.Nodes {
		if position[i] = -1; n.Host == "" || !slices.Contains(names, n.Host) {
			position[i], kept = len(kept), append(kept, n)
		} else {
			delete(d.Run.Replaced, n.Name)
		}
	}
	d.removeCables(func(l *plan.Link) bool { return position[l.A.Node] < 0 || position[l.B.Node] < 0 })
	for i := range d.Links {
		l := &d.Links[i]
		l.A.Node, l.B.Node = position[l.A.Node], position[l.B.Node]
	}
	d.Nodes = kept
	for _, name := range names {
		delete(d.Run.Beside, name)
	}
}

// Replace gives node i the GUIDs of a new unit.
func (d *Draft) Replace(i int, guid ib.GUID) {
	d.Nodes = slices.Clone(d.Nodes)
	n := &d.Nodes[i]
	chassis, isOwnSystem := n.SystemGUID, n.SystemGUID == n.GUID
	if plan.SetGUID(n, guid); !isOwnSystem {
		n.SystemGUID = chassis
	}
	put(&d.Run.Replaced, n.Name, guid)
}

// LayCable adds a cable, in place of any that its two ports have.
func (d *Draft) LayCable(l plan.Link) {
	d.removeCables(func(old *plan.Link) bool { return old.A == l.A || old.A == l.B || old.B == l.A || old.B == l.B })
	d.Links = append(d.Links, l)
	d.Run.LastCable++
	put(&d.Run.Cables, CableName(d.Fabric, &l), d.Run.LastCable)
}

func (d *Draft) removeCables(remove func(*plan.Link) bool) {
	kept := d.Links[:0]
	for i := range d.Links {
		if l := &d.Links[i]; remove(l) {
			delete(d.Run.Cables, CableName(d.Fabric, l))
		} else {
			kept = append(kept, *l)
		}
	}
	d.Links = kept
}

// Mark returns a list of node names, such as PoweredOff, with some nodes put in or taken out.
func (d *Draft) Mark(list []string, nodes []int, in bool) (names []string) {
	marked, _ := d.Index.NodesNamed(list) // a valid fabric has them all
	if in {
		marked = slices.Concat(marked, nodes)
	}
	slices.Sort(marked)
	for _, i := range slices.Compact(marked) {
		if in || !slices.Contains(nodes, i) {
			names = append(names, d.Nodes[i].Name)
		}
	}
	return names
}
