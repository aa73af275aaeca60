//go:build linux

package uverbs

import (
	"sync"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/profile"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/record"
)

// recordedPrograms are the live processes of a host that have opened a device. Its lock is taken before the fabric's.
type recordedPrograms struct {
	sync.Mutex
	of map[*supervisor.Process]*record.Program
}

// record returns nil unless programs are recorded. It is called without the fabric's lock.
func (d *Driver) record(process *supervisor.Process, host string) *record.Program {
	if d.Recorder == nil {
		return nil
	}
	all := &d.recorded
	all.Lock()
	if program := all.of[process]; program != nil {
		all.Unlock()
		return program
	}
	id, sampler := record.Identity{Host: host, Name: process.Name(), MPIRank: profile.MPIRank(process.Pid())}, profile.Start(process)
	d.Fabric.Enter()
	program := d.Recorder.Join(id, sampler)
	d.Fabric.Leave()
	if all.of == nil {
		all.of = map[*supervisor.Process]*record.Program{}
	}
	all.of[process] = program
	all.Unlock()
	process.AtEnd(func() {
		all.Lock()
		defer all.Unlock()
		delete(all.of, process)
		d.Fabric.Enter()
		defer d.Fabric.Leave()
		program.Exit()
	})
	return program
}

func (c *Context) observe(qp *adapter.QP) {
	if c.program != nil {
		qp.Observer = c.program.NewQP(func() int { return c.cabledPortsBefore(qp.PortNumber()) })
	}
}

// cabledPortsBefore numbers a port of the context's adapter among those of the host, as the simulator does.
func (c *Context) cabledPortsBefore(port int) (n int) {
	for _, a := range c.adapters {
		for number, p := range a.Ports {
			if a == c.Adapter && number == port {
				return n
			}
			if p != nil && p.Cable() != nil {
				n++
			}
		}
	}
	return 0
}

func (cq *CQ) record() {
	if program := cq.context.program; program != nil {
		cq.recorded = program.NewCQ(cq.knownUnpolled)
	}
}

func (cq *CQ) pushRecorded(c *adapter.Completion) bool {
	armed, _ := cq.arming()
	if !cq.Ring.Push(c) {
		return cq.ignoreOverrun
	}
	cq.recorded.Pushed(c, armed)
	return true
}
