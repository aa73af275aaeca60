package mad

// SampleCounters is how many counters one sample can have.
const SampleCounters = 15

// The values of a sample's status.
const (
	SampleDone uint8 = iota
	SampleStarting
	SampleRunning
)

// SampleWidth32 in CounterWidth means counters of 32 bits.
const SampleWidth32 = 4

// SampleSelections has the counter that each value of CounterSelect stands for.
var SampleSelections = map[uint16]Counter{1: XmitData, 2: RcvData, 3: XmitPackets, 4: RcvPackets, 5: XmitWait}

// PortSamplesControl has a port count over an interval.
type PortSamplesControl struct {
	OpCode, PortSelect uint8
	// Tick is the unit of Start and Interval, in symbol times, less one.
	Tick, CounterWidth uint8
	// CounterMasks says which optional selections each counter takes.
	CounterMasks       [SampleCounters]uint8
	Mechanisms, Status uint8
	Start, Interval    uint32
	Tag                uint16
	CounterSelect      [SampleCounters]uint16
}

// Fields declares the layout.
func (p *PortSamplesControl) Fields(c *Codec) {
	const firstWord, options = 10, 128
	Uint(c, &p.OpCode, 8)
	Uint(c, &p.PortSelect, 8)
	Uint(c, &p.Tick, 8)
	c.Reserved(5)
	Uint(c, &p.CounterWidth, 3)
	c.Reserved(2)
	Uints(c, p.CounterMasks[:firstWord], 3)
	c.Reserved(1)
	Uints(c, p.CounterMasks[firstWord:], 3)
	Uint(c, &p.Mechanisms, 8)
	c.Reserved(6)
	Uint(c, &p.Status, 2)
	c.Reserved(options)
	Uint(c, &p.Start, 32)
	Uint(c, &p.Interval, 32)
	Uint(c, &p.Tag, 16)
	Uints(c, p.CounterSelect[:], 16)
}

// PortSamplesResult is what the last sample counted.
type PortSamplesResult struct {
	Tag      uint16
	Status   uint8
	Counters [SampleCounters]uint32
}

// Fields declares the layout.
func (r *PortSamplesResult) Fields(c *Codec) {
	Uint(c, &r.Tag, 16)
	c.Reserved(14)
	Uint(c, &r.Status, 2)
	Uints(c, r.Counters[:], 32)
}
