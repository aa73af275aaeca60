package plan

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A Manager is one subnet manager.
type Manager struct {
	// At is its port, as NODE[:PORT]. A switch means its port 0. Empty means the
	// place that a manager has by default. See [Index.EndPort].
	At string `yaml:"at"`
	// Priority is 0 to 15, and the highest is master. Nil means the default.
	Priority *uint8 `yaml:"priority"`
	// Stay keeps it master when one of a higher priority appears.
	Stay bool `yaml:"stay"`
}

// UnmarshalText reads the short form, which is At.
func (m *Manager) UnmarshalText(text []byte) error {
	m.At = string(text)
	return nil
}

// A Policy is what a manager is to do in one subnet. Zero or nil leaves a value to the manager.
type Policy struct {
	Settings
	Routing    Routing     `yaml:"routing"`
	Keys       Keys        `yaml:"keys"`
	Partitions []Partition `yaml:"partitions"`
	QoS        QoS         `yaml:"qos"`
}

// An Override replaces the values that it gives, in the subnet that has the port At.
type Override struct {
	At string `yaml:"at"`
	Policy
}

// Settings are the plain values of a [Policy].
type Settings struct {
	// Prefix is the upper half of each GID.
	Prefix Hex `yaml:"prefix"`
	// LMC gives each adapter port 2^LMC LIDs.
	LMC uint8 `yaml:"lmc"`
	// MTU, in bytes, and Lanes are the most that any link is given.
	MTU   int `yaml:"mtu"`
	Lanes int `yaml:"lanes"`
	// Sweep is the time between sweeps that no trap asked for.
	Sweep time.Duration `yaml:"sweep"`
	// Timeout is PortInfo:SubnetTimeout: 4.096 µs times 2 to this power.
	Timeout *uint8 `yaml:"timeout"`
	// SwitchLifetime bounds a packet's wait in a switch, and HOQLifetime that at the head
	// of a lane. They are powers as Timeout is, and above 19 there is no bound.
	SwitchLifetime *uint8 `yaml:"switch-lifetime"`
	HOQLifetime    *uint8 `yaml:"hoq-lifetime"`
	// VLStalls is PortInfo:VLStallCount, 0 to 7.
	VLStalls *uint8 `yaml:"vl-stalls"`
	// LeafHOQLifetime and LeafVLStalls take their place at ports that face an adapter or a router.
	LeafHOQLifetime *uint8 `yaml:"leaf-hoq-lifetime"`
	LeafVLStalls    *uint8 `yaml:"leaf-vl-stalls"`
}

// Routing says how routes are chosen.
type Routing struct {
	// Engine is a name of ours, such as "fattree", or of OpenSM's, such as "ftree".
	Engine string `yaml:"engine"`
	// Roots are the top switches, by name, range or GUID. See [Index.NodeGUIDs].
	Roots []string `yaml:"roots"`
	// File has the routes for the engine "file". [Load] makes the path absolute.
	File string `yaml:"file"`
	// Adaptive lets switches send each packet by the least loaded port that the engine allows.
	// The engines whose names start with "ar_" imply it.
	Adaptive bool `yaml:"adaptive"`
	// AllowCreditLoops installs routes that can deadlock.
	AllowCreditLoops bool `yaml:"allow-credit-loops"`
}

// UnmarshalText reads the short form, which is the engine.
func (r *Routing) UnmarshalText(text []byte) error {
	r.Engine = string(text)
	return nil
}

var (
	engines       = []string{"auto", "minhop", "updown", "fattree", "lanes", "dor", "file"}
	engineAliases = []string{"", "fat-tree", "sssp", "updn", "dnup", "ar_updn", "ftree", "ar_ftree", "ar_dor", "ar_torus", "lash", "dfsssp", "nue", "torus-2qos"}
)

// KnownEngine reports whether a name is that of a routing engine, ours or OpenSM's.
func KnownEngine(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(engines, name) || slices.Contains(engineAliases, name)
}

// Keys guard the management interfaces.
type Keys struct {
	MKey Hex `yaml:"m-key"`
	// Protection is PortInfo:M_KeyProtectBits, 0 to 3.
	Protection uint8 `yaml:"protection"`
	// Lease is PortInfo:M_KeyLeasePeriod, in whole seconds. Zero never ends.
	Lease time.Duration `yaml:"lease"`
	BKey  Hex           `yaml:"b-key"`
	SMKey Hex           `yaml:"sm-key"`
	SAKey Hex           `yaml:"sa-key"`
}

// Subnet prefixes.
const (
	// DefaultPrefix is the link-local prefix, which no router forwards.
	DefaultPrefix Hex = 0xfe80 << 48
	sitePrefix    Hex = 0xfec0 << 48
)

// Policy returns what the sections say of every subnet, with the prefix filled in and
// the partitions completed as a manager applies them. It leaves out the tenants.
func (s *Sections) Policy() Policy {
	p := Policy{s.Settings, s.Routing, s.Keys, CompletePartitions(s.Partitions), s.QoS}
	p.Prefix = cmp.Or(p.Prefix, DefaultPrefix)
	return p
}

// Policies returns the policy of each of [Fabric.Subnets], with its override applied and the tenants added.
// If routers join subnets, those with no prefix of their own get one each, counting
// up from that of the fabric, or from fec0:0:0:1.
func (f *Fabric) Policies() []Policy {
	subnets := f.Subnets()
	policies := make([]Policy, len(subnets))
	common := f.Policy()
	common.Prefix = 0
	for i := range policies {
		policies[i] = common
	}
	if len(f.Overrides) > 0 {
		x := NewIndex(f)
		for _, o := range f.Overrides {
			if i, err := x.subnetAt(subnets, o.At); err == nil {
				Overlay(reflect.ValueOf(&policies[i]).Elem(), reflect.ValueOf(o.Policy))
				policies[i].Partitions = CompletePartitions(policies[i].Partitions)
			}
		}
	}
	if len(f.Tenants) > 0 {
		x := NewIndex(f)
		for i := range policies {
			policies[i].Partitions = x.WithTenants(policies[i].Partitions)
		}
	}
	routed := len(subnets) > 1 && f.Count(Router) > 0
	taken := make(map[Hex]bool)
	for i := range policies {
		taken[policies[i].Prefix] = true
	}
	next := cmp.Or(f.Settings.Prefix, sitePrefix+1)
	for i := range policies {
		p := &policies[i]
		if !routed {
			p.Prefix = cmp.Or(p.Prefix, f.Settings.Prefix, DefaultPrefix)
		}
		for ; p.Prefix == 0; next++ {
			if !taken[next] {
				p.Prefix = next
			}
		}
	}
	return policies
}

// Overlay copies the values of top that are not zero. A list is replaced whole.
func Overlay(base, top reflect.Value) {
	if top.Kind() == reflect.Struct && top.NumField() > 0 && top.Type().Field(0).IsExported() {
		for i := range top.NumField() {
			Overlay(base.Field(i), top.Field(i))
		}
	} else if !top.IsZero() {
		base.Set(top)
	}
}

// Limits of a policy's values.
const (
	MaxPriority   = 15
	maxOverrides  = 1024
	MaxTimeout    = 31
	MaxStalls     = 7
	MaxProtection = 3
	MaxLease      = 0xffff * time.Second
)
