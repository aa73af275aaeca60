package agent

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// defaultErrorThreshold is PortInfo's LocalPhyErrors and OverrunErrors until a manager sets others.
const defaultErrorThreshold = 8

// An errorLevel rises with each damaged packet that a port receives, and falls with each good one.
type errorLevel struct {
	level uint64
	// good is the port's count of received packets at the last error.
	good uint64
}

// Observe implements link.Observer.
func (a *Agent) Observe(p *link.Port, what link.Incident, t *link.Train) {
	switch what {
	case link.PhysicalError:
		if a.errorLevels == nil {
			a.errorLevels = map[int]errorLevel{}
		}
		old, good := a.errorLevels[p.Number], p.Counters[link.RcvPackets]
		level := old.level - min(good-old.good, old.level) + 1
		if level > uint64(a.ports[p.Number].localPhyErrors) {
			level = 0
			p.Counters[link.LocalLinkIntegrityErrors]++
			a.reportPort(p.Number, mad.TrapLinkIntegrity)
		}
		a.errorLevels[p.Number] = errorLevel{level, good}
	case link.BufferOverrun:
		a.reportPort(p.Number, mad.TrapBufferOverrun)
	case link.Marked:
		if a.congestion != nil {
			a.congestion.log.marked(p, &t.Header)
		}
	}
}

// reportPort sends a trap about a port's errors, at most once in a subnet timeout.
func (a *Agent) reportPort(port int, number uint16) {
	if end := a.base.Ports[port].EndPort(); !a.trap(end, mad.ClassSM, number).hushed() {
		a.notify(end, mad.NoticeUrgent, number, &mad.PortDetails{LID: end.LID, Port: uint8(port)})
	}
}
