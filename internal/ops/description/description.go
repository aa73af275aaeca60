package description

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// A Description is all that has been asked of a running fabric.
type Description struct {
	// Fabric is the part that a fabric file can say. Index is its index.
	*plan.Fabric
	Index *plan.Index
	Run   Run
	// Revision grows with each change. Of two parts of a fabric, the one with the higher is right.
	Revision uint64

	// file is the description that the fabric file gave. That one points to itself.
	file *Description
}

// Run is the part of a description that the parts of a fabric share, but that a fabric file cannot say.
type Run struct {
	// Faults, Mirrors and Stopped end with the fabric.
	Faults  []Fault  `yaml:"faults"`
	Mirrors []Mirror `yaml:"mirrors"`
	// Stopped are the managers that do not run, although the file places them or they are there by default.
	Stopped []plan.Manager `yaml:"stopped"`

	// Adopted has the keys of the partitions that were taken from a manager that is a program.
	Adopted []ib.PKey `yaml:"adopted"`
	// Cables numbers the cables that were laid at run time, by CableName. The file's go by their position in it.
	Cables map[string]int `yaml:"cables"`
	// Beside gives each added host the switch that it was first cabled to. It stays in that switch's part.
	Beside map[string]string `yaml:"beside"`
	// Replaced gives the GUID of each node that is no longer the unit of the fabric file, by its name.
	Replaced map[string]ib.GUID `yaml:"replaced"`
	// Addresses counts those that added hosts and guests have had. No address is used twice.
	Addresses int `yaml:"addresses"`
	// Edits counts the changes that each part has made, in the order of the parts.
	Edits []int `yaml:"edits"`
	// LastCable and LastFault are the last numbers that were given.
	LastCable int `yaml:"last-cable"`
	LastFault int `yaml:"last-fault"`
}

// A Fault harms some of the packets on the cables of some ports.
type Fault struct {
	ID        int           `yaml:"id"`
	Action    string        `yaml:"action"`
	At        []string      `yaml:"at"`
	Direction string        `yaml:"direction"`
	Filter    string        `yaml:"filter"`
	Rate      float64       `yaml:"rate"`
	Skip      int           `yaml:"skip"`
	Limit     int           `yaml:"limit"`
	Delay     time.Duration `yaml:"delay"`
	Seed      uint64        `yaml:"seed"`
}

// A Mirror copies the packets at the switch port From to the port To, which is cabled to the host port Analyser.
type Mirror struct {
	From      string `yaml:"from"`
	To        string `yaml:"to"`
	Analyser  string `yaml:"analyser"`
	Direction string `yaml:"direction"`
	Filter    string `yaml:"filter"`
}

// New returns the description of a fabric that has just been built from a valid file.
func New(file *plan.Fabric, index *plan.Index) *Description {
	d := &Description{Fabric: file, Index: index}
	d.file = d
	return d
}

// MissingFrom returns how many of the changes that led to d did not lead to another description.
// There are some only if parts of a fabric made changes while they were cut off from each other.
func (d *Description) MissingFrom(other *Description) (missing int) {
	for part, edits := range d.Run.Edits {
		if part < len(other.Run.Edits) {
			edits -= other.Run.Edits[part]
		}
		missing += max(edits, 0)
	}
	return missing
}

// File returns the description that the fabric file gave.
func (d *Description) File() *Description { return d.file }

// Saved returns the fabric file that starts a fabric like this one.
func (d *Description) Saved() *plan.Fabric {
	saved := *d.Fabric
	saved.Warnings = nil
	return &saved
}

// CableName names a cable by its two ports.
func CableName(f *plan.Fabric, l *plan.Link) string { return f.PortName(l.A) + " " + f.PortName(l.B) }

// firstLaidCable is above the position of any cable in a fabric file.
const firstLaidCable = 1 << 30

// CableNumber returns the number by which all parts of the fabric know a cable.
func (d *Description) CableNumber(l *plan.Link) int {
	if serial, laid := d.Run.Cables[CableName(d.Fabric, l)]; laid {
		return firstLaidCable + serial
	}
	position, _ := d.file.Index.LinkAt(plan.Endpoint{Node: d.FileNode(l.A.Node), Port: l.A.Port})
	return position
}

// FileNode returns a node's position in the fabric file, or -1 for a host that was added.
func (d *Description) FileNode(i int) int {
	n := &d.Nodes[i]
	if d.Run.Beside[n.Host] != "" {
		return -1
	} else if i < len(d.file.Nodes) && d.file.Nodes[i].Name == n.Name {
		return i
	}
	position, _ := d.file.Index.Node(n.Name) // only hosts are ever added
	return position
}

// PortName returns the shortest name of an end port that a fabric file and the commands take.
func (d *Description) PortName(e plan.Endpoint) string {
	n := &d.Nodes[e.Node]
	name := n.Name
	if adapters, _ := d.Index.Nodes(n.Host); n.Host != "" && len(adapters) == 1 {
		name = n.Host
	}
	if n.Kind == plan.Switch || n.Ports == 1 {
		return name
	}
	return name + d.Fabric.PortName(e)[len(n.Name):]
}

// Tenant returns the tenant that has a name, or nil.
func (d *Description) Tenant(name string) *plan.Tenant {
	if i := slices.IndexFunc(d.Tenants, func(t plan.Tenant) bool { return t.Name == name }); i >= 0 {
		return &d.Tenants[i]
	}
	return nil
}

// TenantOf returns the first tenant that has a host or a guest as a member, or nil.
func (d *Description) TenantOf(host string) *plan.Tenant {
	if i := slices.IndexFunc(d.Tenants, func(t plan.Tenant) bool { return slices.Contains(t.Members(), host) }); i >= 0 {
		return &d.Tenants[i]
	}
	return nil
}

// CommonPartitions returns the partitions of the subnets that have none of their own, with those of the tenants.
func (d *Description) CommonPartitions() []plan.Partition {
	return d.Index.WithTenants(plan.CompletePartitions(d.Partitions))
}

// VLANs returns the key of the partition that has each VLAN. Any other VLAN is in the default partition.
func (d *Description) VLANs() map[uint16]ib.PKey {
	keys := map[uint16]ib.PKey{}
	for _, p := range d.CommonPartitions() {
		if p.VLAN != 0 {
			keys[p.VLAN] = p.PKey
		}
	}
	return keys
}

// A HostID tells a host from an earlier one of the same name, which had another address.
type HostID struct {
	Name string
	// Address is zero for a host or guest of the fabric file that has the usual one.
	Address netip.Addr
}

// HostID returns the identity of a host or a guest.
func (d *Description) HostID(name string) HostID { return HostID{name, d.Addresses[name]} }

// SameCabling reports whether two descriptions of one fabric have the same nodes, and the same cables in the same order.
func SameCabling(a, b *Description) bool {
	sameNodes := len(a.Nodes) == len(b.Nodes) && (&a.Nodes[0] == &b.Nodes[0] ||
		slices.EqualFunc(a.Nodes, b.Nodes, func(x, y plan.Node) bool { return x.GUID == y.GUID }))
	return sameNodes && maps.Equal(a.Run.Cables, b.Run.Cables) && len(a.Links) == len(b.Links) && sameEnds(a.Links, b.Links)
}

func sameEnds(a, b []plan.Link) bool {
	for i := range a {
		if a[i].A != b[i].A || a[i].B != b[i].B {
			return false
		}
	}
	return true
}
