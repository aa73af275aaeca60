package link

import (
	"fmt"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// A State is a port's logical state, as in PortInfo:PortState.
type State uint8

// The logical states. In Init a port carries only subnet management packets. In Armed
// it also receives data, and in Active it sends it too.
const (
	Down State = iota + 1
	Init
	Armed
	Active
)

func (s State) String() string { return [...]string{"Unknown", "Down", "Init", "Armed", "Active"}[s] }

// An Owner is the node that a port belongs to.
type Owner interface {
	// Receive takes over a train that has arrived at p.
	Receive(p *Port, t *Train)
	// PortChanged says that p's state has changed from the one given.
	PortChanged(p *Port, from State)
}

// A Port is one end of a link. It must not be copied after Init.
type Port struct {
	Env    *Env
	out    *transmitter
	Number int
	// State and Physical are changed only by the port's methods.
	State    State
	Physical Physical
	// MTUCap and VLCap are what the port can do. NeighborMTU and OperationalVLs are
	// what the manager lets it do. VLCap and OperationalVLs count data VLs.
	MTUCap, NeighborMTU   wire.MTU
	VLCap, OperationalVLs uint8
	// HOQLife limits the wait at the head of a lane to 4.096 µs × 2^HOQLife. Above 19 there is no limit.
	HOQLife uint8
	// SwitchLife is the same for the whole of a packet's stay in the switch, on a timed fabric.
	SwitchLife uint8
	// Forwards is true for a port of a switch or a router, which checks no ICRC.
	Forwards bool

	// waiting has a bit for each virtual lane with a queue.
	waiting uint16
	// unserved has a bit for each data lane that the arbitration tables give no turn.
	unserved uint16
	// turn is the lane that sent last, if the port has no arbitration tables.
	turn wire.VL
	// slowPath is set if packets must be looked at, or timed, on the way out.
	slowPath bool
	// tapped is set if the port has taps, and harmed if it has faults or its cable has bit errors.
	tapped, harmed bool
	owner          Owner
	peer           *Port
	arbiter        *Arbiter
	// Sent, if set, is called when a lane's queue has become shorter. It must not call Send.
	Sent func(wire.VL)

	// firstSL and otherSLs split XmitData and RcvData by service level. Most ports see only SL 0, so dataOf makes the rest when it is needed.
	firstSL  dataCounts
	Counters Counters
	otherSLs *[16]dataCounts

	lanes  [wire.VL15 + 1]*lane
	taps   []*Tap
	faults []*Fault
	// BufferBlocks is the receive buffer of each lane. If it is 0, the Env's is used.
	BufferBlocks int
	Training

	place   *why.Place
	cable   *Cable
	details *details
	tallies *tallies
}

const (
	defaultVLs = 8
	noHOQLimit = 31
)

// Init prepares a port that has no cable. Place names its node.
func (p *Port) Init(env *Env, owner Owner, place *why.Place, number int) {
	*p = Port{
		Env: env, owner: owner, place: place, Number: number, State: Down, Physical: Polling,
		MTUCap: wire.MTU4096, NeighborMTU: wire.MTU4096, VLCap: defaultVLs, OperationalVLs: defaultVLs,
		HOQLife: noHOQLimit, SwitchLife: noHOQLimit, slowPath: env.Timed,
	}
	p.DownDefault = Polling
}

// Place returns the port's name, for explanations.
func (p *Port) Place() why.Place {
	place := *p.place
	place.Port = p.Number
	return place
}

// SetOwner gives the port to something that stands in for its node.
func (p *Port) SetOwner(owner Owner) { p.owner = owner }

// Peer returns the port at the other end of the cable, or nil.
func (p *Port) Peer() *Port { return p.peer }

// Now returns the fabric's time.
func (p *Port) Now() clock.Time { return p.Env.Clock.Now() }

// Advance moves the port from Init to Armed, or from Armed to Active, as a manager
// does. It reports whether the step is allowed.
func (p *Port) Advance(to State) bool {
	if p.State < Init || to != p.State+1 || to > Active {
		return false
	}
	p.enter(to)
	return true
}

func (p *Port) enter(to State) {
	if from := p.State; from != to {
		p.State = to
		p.owner.PortChanged(p, from)
	}
}

// Drop frees t, counts its packets and records the cause.
func (p *Port) Drop(t *Train, counter Counter, reason why.Reason, format string, args ...any) {
	p.count(counter, t.Count)
	p.noteDrop(t, counter)
	if t.VL != wire.VL15 && t.DestQP > wire.QP1 && t.Opcode != wire.CNP {
		p.Env.Dropped += t.Count
	}
	p.Env.Explain(why.Event{
		Place: p.Place(), Kind: why.Drop, Reason: reason, Cause: fmt.Sprintf(format, args...),
		From: t.SLID, To: t.DLID, Count: t.Count,
	})
	t.Free()
}

// Loop hands t to the port's own node from a later Step, without using the link.
func (p *Port) Loop(t *Train) {
	t.to, t.detour = p, looped
	p.Env.arrivals.push(t)
}

// arrive is the end of t's way across a link.
func (t *Train) arrive() {
	p := t.to
	if t.detour != direct {
		t.endDetour()
		return
	}
	if p.tapped {
		p.show(t, Inbound)
	}
	if (p.State < Armed || t.damage.bit != 0 || uint8(t.VL) >= p.OperationalVLs) && !p.admit(t) {
		return
	}
	p.Counters[RcvPackets] += uint64(t.Count)
	p.Counters[RcvData] += uint64(t.words)
	p.dataOf(t.SL).received += uint64(t.words)
	if t.DLID.IsMulticast() {
		p.Counters[MulticastRcvPackets] += uint64(t.Count)
	}
	p.owner.Receive(p, t)
}

// admit makes the checks that most trains need not, and drops t if it fails one.
func (p *Port) admit(t *Train) bool {
	switch {
	case p.State == Down:
		p.Drop(t, Uncounted, why.LinkDown, "the link went down while the packet was on it")
	case t.damage.bit != 0 && !p.passesCRCs(t):
	case t.VL == wire.VL15:
		return true
	case p.State < Armed:
		p.Drop(t, Uncounted, why.PortInactive, "data arrived while the port was in state %v; the subnet manager has not activated it", p.State)
	case uint8(t.VL) >= p.OperationalVLs:
		p.Drop(t, MalformedPackets, why.NoLane, "a packet arrived on VL%d, but the port has %d operational lanes", t.VL, p.OperationalVLs)
	default:
		return true
	}
	return false
}
