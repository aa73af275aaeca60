package ops

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/engine/fabric"
)

// The routes that add and remove hosts. The first returns the new cable.
var (
	AddHost    = operation("hosts/add", "Cable a new host to a switch", selectedLinks[NewHost])
	RemoveHost = operation("hosts/remove", "Take away a host and its cables", noAnswer[HostRemoval])
)

// A NewHost is a host with one adapter. At is SWITCH:PORT, or a switch for its first free port.
type NewHost struct {
	Name string `json:"name"`
	At   string `json:"at"`
}

func (op NewHost) places() []string { return []string{op.Name} }

func (op NewHost) edit(d *draft) error {
	if err := d.claimName(op.Name, "host"); err != nil {
		return err
	}
	at, err := d.switchPort(op.At)
	if err == nil {
		d.connect(at, d.AddHost(op.Name, d.Nodes[at.Node].Name))
		d.giveAddress(op.Name)
	}
	return err
}

// switchPort resolves SWITCH:PORT, or a switch to its first port with no cable.
func (d *draft) switchPort(spec string) (at plan.Endpoint, err error) {
	nodes, notNode := d.Index.Nodes(spec)
	if notNode != nil {
		at, err = d.freePort(spec)
	} else {
		at = plan.Endpoint{Node: nodes[0], Port: 1}
		for _, cabled := d.Index.LinkAt(at); cabled; _, cabled = d.Index.LinkAt(at) {
			at.Port++
		}
	}
	switch n := &d.Nodes[at.Node]; {
	case err != nil:
	case n.Kind != plan.Switch:
		err = fmt.Errorf("%s is not a switch, or a port of one", spec)
	case at.Port > n.Ports:
		err = fmt.Errorf("%s has no free port; pull a cable, and name its port", spec)
	}
	return at, err
}

// claimName checks the name of a new host or guest.
func (d *draft) claimName(name, kind string) error {
	_, notNode := d.Index.Nodes(name)
	switch {
	case !textfile.IsPlainName(name):
		return fmt.Errorf("%q cannot name a %s: use up to 63 letters, digits, '_', '.' and '-'", name, kind)
	case name == plan.ManagerPort || plan.KindWords[name] != nil:
		return fmt.Errorf("%s stands for a set of ports, so it cannot name a %s", name, kind)
	case notNode == nil || d.Index.IsHost(name):
		return fmt.Errorf("the name %s is already in use", name)
	}
	return d.CheckNewHostName(name)
}

// giveAddress gives a new host or guest an address that no other has had.
func (d *draft) giveAddress(name string) {
	file, taken := d.File(), map[netip.Addr]bool{}
	for _, address := range slices.Concat(slices.Collect(maps.Values(d.Addresses)), slices.Collect(maps.Values(file.Addresses))) {
		taken[address] = true
	}
	for _, h := range d.fabric.Hosts() {
		taken[h.Address] = true
	}
	d.Run.Addresses = max(d.Run.Addresses, len(file.AllGuests())) // those guests have had the first
	for taken[fabric.AddedAddress(d.Run.Addresses)] {
		d.Run.Addresses++
	}
	d.SetAddress(name, fabric.AddedAddress(d.Run.Addresses))
	d.Run.Addresses++
}

// host resolves the name of a host or a guest, its address, or anything that names one of its adapters.
func (d *draft) host(name string) (string, error) {
	if name == "" {
		return "", errors.New("name a host")
	} else if d.Index.IsHost(name) {
		return name, nil
	}
	h, err := d.fabric.Find.Host(name)
	return h.Name, err
}

// A HostRemoval takes away a host or a guest, with its cables, its virtual NICs and its place in every partition.
type HostRemoval struct {
	Host string `json:"host"`
}

func (op HostRemoval) edit(d *draft) error {
	name, err := d.host(op.Host)
	if err != nil {
		return err
	} else if !d.Index.HasHost(name) {
		return GuestRemoval{Name: name}.edit(d)
	}
	if err := d.checkUnused(name); err != nil {
		return err
	}
	d.RemoveHosts(name)
	d.Prune()
	return nil
}

// checkUnused refuses to remove a host that something still needs.
func (d *draft) checkUnused(host string) error {
	if t := d.TenantOf(host); t != nil {
		return fmt.Errorf("%s is a member of the tenant %s; delete the tenant first", host, t.Name)
	}
	for _, g := range d.AllGuests() {
		if d.Index.HostOf(g.At) == host {
			return fmt.Errorf("%s has the guest %s; move or remove that first", host, g.Name)
		}
	}
	managers, _ := ListManagers.Call(d.ctx, d.fabric.API, api.None{}) // a part that fails has none that run
	for _, m := range managers {
		if d.Index.HostOf(m.At) == host && m.State != stoppedState {
			return fmt.Errorf(`a subnet manager runs on %s; end it first, with "softib sm stop %s"`, host, m.At)
		}
	}
	if !slices.ContainsFunc(d.Nodes, func(n plan.Node) bool { return n.Host != "" && n.Host != host }) {
		return fmt.Errorf("%s is the only host", host)
	}
	return nil
}
