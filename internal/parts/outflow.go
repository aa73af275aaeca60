package parts

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
)

const (
	// longestLinger bounds the time for which one doorbell is held.
	longestLinger = 4 * clock.Millisecond
	// worthLingering is the outflow from which the trunks are busy for much longer than a sleep costs.
	worthLingering = 1 << 20
)

// An outflow is what is on its way to other parts. The fabric's lock guards it.
type outflow struct {
	bytes int
	moved fabric.Signal
	// stalled is set from a wait that saw no credits until some come.
	stalled bool
}

func (o *outflow) credit(bytes int) {
	o.bytes, o.stalled = o.bytes-bytes, false
	o.moved.Wake()
}

// Linger holds a doorbell while its sender is behind, and the trunks are the likely cause. A
// program whose doorbell returned at once would spin on a core that they need; in a fabric of
// one part it would be making the copies. It is called without the fabric's lock.
func (m *Mesh) Linger(behind func() bool) {
	f, o := m.fabric, &m.outflow
	f.Enter()
	defer f.Leave()
	deadline := f.Clock.Now().Add(longestLinger)
	for credits := 0; o.bytes >= worthLingering && !o.stalled && behind(); credits++ {
		if f.Wait(m.ctx, &o.moved, deadline) != nil {
			o.stalled = credits == 0
			return
		}
	}
}
