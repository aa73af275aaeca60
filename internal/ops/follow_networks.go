package ops

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/ops/description"
)

// Networks are those of this part's isolated hosts. The methods are called one at a time, without the fabric's lock.
type Networks interface {
	// SetVLANs gives the key of the partition that each VLAN is in, and has the gateways carry those VLANs.
	SetVLANs(map[uint16]ib.PKey) error
	// SetUplinks pulls and plugs the Ethernet cables of those gateways that are in this part.
	SetUplinks([]plan.Gateway)
	AddVNIC(plan.VNIC) error
	RemoveVNIC(plan.VNIC) error
	// MoveGuest puts a guest that has only Ethernet, with its virtual NICs, on another host.
	MoveGuest(guest, host string) error
	VNICs() []VNIC
}

// networks is what has been asked of the Networks.
type networks struct {
	Networks
	nics []placedVNIC
}

// A wantedVNIC differs from an earlier one whose host or partition has been made again since.
type wantedVNIC struct {
	plan.VNIC
	host description.HostID
	key  ib.PKey
}

type placedVNIC struct {
	wantedVNIC
	// made is false if it is in another part, or could not be made.
	made bool
}

func wantedVNICs(d *description.Description) (list []wantedVNIC) {
	keys := d.VLANs()
	for _, v := range d.AllVNICs() {
		list = append(list, wantedVNIC{v, d.HostID(v.Host), keys[v.VLAN]})
	}
	return list
}

func sameNetworks(a, b *description.Description) bool {
	return maps.Equal(a.VLANs(), b.VLANs()) && slices.Equal(wantedVNICs(a), wantedVNICs(b)) && reflect.DeepEqual(a.Gateways, b.Gateways)
}

// SetNetworks is called once the hosts' networks have started, and makes the virtual NICs of the description.
func (f *Fabric) SetNetworks(n Networks) error {
	f.following.Lock()
	f.networks.Networks = n
	f.following.Unlock()
	return f.followNetworks()
}

var followNetworksRoute = api.Internal("description/networks", api.Gather, func(f *Fabric, _ context.Context, _ api.None) ([]string, error) {
	return f.failures(f.followNetworks())
})

// followNetworks brings the uplinks, VLANs and virtual NICs to the description. It is called without the fabric's lock.
func (f *Fabric) followNetworks() (err error) {
	f.following.Lock()
	defer f.following.Unlock()
	d, n := f.Description(), &f.networks
	if n.Networks == nil {
		return nil
	}
	n.SetUplinks(d.Gateways)
	wanted := wantedVNICs(d)
	// missing is left with those that are wanted and have not been placed.
	missing := make(map[wantedVNIC]bool, len(wanted))
	for _, want := range wanted {
		missing[want] = true
	}
	err = n.moveGuests(wanted)
	n.nics = slices.DeleteFunc(n.nics, func(v placedVNIC) bool {
		gone := !missing[v.wantedVNIC]
		if delete(missing, v.wantedVNIC); gone && v.made {
			err = errors.Join(err, n.RemoveVNIC(v.VNIC))
		}
		return gone
	})
	err = errors.Join(err, n.SetVLANs(d.VLANs()))
	for _, want := range wanted {
		if !missing[want] {
			continue
		}
		v := placedVNIC{wantedVNIC: want}
		if h, unknown := f.Find.Host(want.Host); unknown == nil && f.Place.IsHere(f.Find.Node(h.Adapters[0])) {
			failure := n.AddVNIC(want.VNIC)
			v.made, err = failure == nil, errors.Join(err, failure)
		}
		n.nics = append(n.nics, v)
	}
	return err
}

// moveGuests finds the virtual NICs that differ only in their host, and moves their guests there.
func (n *networks) moveGuests(wanted []wantedVNIC) (err error) {
	byName, moved := make(map[[2]string]int, len(wanted)), map[string]bool{}
	for k, w := range wanted {
		byName[[2]string{w.Guest, w.Name}] = k
	}
	for i := range n.nics {
		v := &n.nics[i]
		k, found := byName[[2]string{v.Guest, v.Name}]
		if !found || v.Guest == "" || !v.made || wanted[k].Host == v.Host {
			continue
		}
		unmoved := wanted[k]
		if unmoved.Host, unmoved.host = v.Host, v.host; unmoved != v.wantedVNIC {
			continue
		}
		if v.wantedVNIC = wanted[k]; !moved[v.Guest] {
			moved[v.Guest], err = true, errors.Join(err, n.MoveGuest(v.Guest, v.Host))
		}
	}
	return err
}
