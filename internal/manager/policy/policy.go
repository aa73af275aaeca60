package policy

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/routing"
)

// The values of a Policy that a site has not changed.
const (
	// DefaultPriority wins over OpenSM's default of 0, and leaves room for it to take over.
	DefaultPriority = 1
	// DefaultKey is OpenSM's SM_Key and SA key, and so no secret.
	DefaultKey = 1
	// defaultSubnetTimeout stands for about a second.
	defaultSubnetTimeout = 18
)

// A Policy steers one manager. Start from Default.
type Policy struct {
	// Priority is from 0 to 15. Stay keeps a master from handing over to a higher one.
	Priority uint8
	Stay     bool
	// SMKey is shared by managers that may command one another. SAKey makes a query trusted.
	SMKey, SAKey uint64

	Settings
	Prefix uint64
	LMC    uint8
	// LIDs are the base LIDs to give to some ports.
	LIDs map[wire.GUID]wire.LID
	// Routing is passed to the engine, but for Previous and Lanes, which the manager knows.
	Routing routing.Options
	// Routers has the router ports of this subnet that lead to each other prefix. With no
	// entry for a prefix, any router is taken to.
	Routers map[uint64][]wire.GUID

	MKey, BKey Key
	// Aliases are further GUIDs of some ports.
	Aliases map[wire.GUID][]wire.GUID

	Partitions Partitions
	QoS        QoS
}

// Settings are the plain values that can change while a manager runs.
type Settings struct {
	// SweepEvery makes a master look for changes that no trap told of. Zero never does.
	SweepEvery    clock.Time
	SubnetTimeout uint8
	Lifetimes     Lifetimes
	// Limit holds for every link.
	Limit Limit
}

// An Engine is the part of a policy's routing that can change while a manager runs.
type Engine struct {
	Name                 routing.Engine
	Roots                []wire.GUID
	AllowLoops, Adaptive bool
}

// Engine returns the policy's routing engine, with its options.
func (p *Policy) Engine() Engine {
	return Engine{p.Routing.Engine, p.Routing.Roots, p.Routing.AllowLoops, p.Routing.Adaptive}
}

// SetEngine undoes Engine.
func (p *Policy) SetEngine(e Engine) {
	p.Routing.Engine, p.Routing.Roots, p.Routing.AllowLoops, p.Routing.Adaptive = e.Name, e.Roots, e.AllowLoops, e.Adaptive
}

// Default returns the policy of a subnet that has one partition, and no keys.
func Default() Policy {
	return Policy{
		Priority: DefaultPriority, SMKey: DefaultKey, SAKey: DefaultKey,
		Prefix: wire.DefaultPrefix, Settings: Settings{SubnetTimeout: defaultSubnetTimeout},
	}
}

// A Key guards the agents of one management class.
type Key struct {
	Value uint64
	// Protection is the architecture's level for an M_Key. Above 0, a B_Key guards Get too.
	Protection uint8
	// Lease is in seconds. Zero never ends.
	Lease uint16
}

// A Limit holds a link below what its ports can do. Zero is no limit.
type Limit struct {
	MTU   wire.MTU
	Lanes int
}

// Narrow returns the stricter of two limits, field by field.
func (l Limit) Narrow(other Limit) Limit {
	if l.MTU == 0 || other.MTU != 0 && other.MTU < l.MTU {
		l.MTU = other.MTU
	}
	if l.Lanes == 0 || other.Lanes != 0 && other.Lanes < l.Lanes {
		l.Lanes = other.Lanes
	}
	return l
}
