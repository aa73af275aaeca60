//go:build linux

package supervisor

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
)

// Some verbs make no system call, so no trap tells of them. A strict fabric sees those as a debugger
// would: by the processor's debug registers, which stop a thread at an address. Nothing is written
// to the program's memory.
//
// A register holds the function's address. When a thread stops there and its result is wanted, the
// same register takes the return address until the thread has stopped at that.

// A FunctionCall is a call that has just begun.
type FunctionCall struct {
	Process *Process
	Args    [3]uint64
	Stack   *finding.Stack

	breakpoints *breakpoints
}

// Watch is Call.Watch for a Hook.
func (c FunctionCall) Watch(addr uint64, calls int, hook Hook) {
	c.breakpoints.watch(breakpoint{addr, hook, calls})
}

// A Hook runs while the calling thread is stopped at a function's start. So does returned, unless
// it is nil, at the function's end. They run on the tracer's thread, and may take the fabric's lock.
type Hook func(FunctionCall) (returned func(result int))

// A breakpoint is a function that the tracer watches in all threads of a process.
type breakpoint struct {
	addr uint64
	hook Hook
	// left counts the calls that are still to be seen.
	left int
}

// breakpoints has those of one process, by debug register.
type breakpoints struct {
	tracer  *tracer
	process *Process
	slots   [debugRegisters]breakpoint
}

// threadBreakpoints is the part of a tracee that says what its debug registers hold.
type threadBreakpoints struct {
	pid      int
	loaded   [debugRegisters]uint64
	awaiting [debugRegisters]awaitedReturn
	// hadBreakpoints is set once any has been loaded.
	hadBreakpoints bool
}

// An awaitedReturn is the end of a call. Its addr is 0 if there is none.
type awaitedReturn struct {
	addr     uint64
	returned func(result int)
}

// Watch has hook run for the next so many calls of the function at addr, in any thread of the caller's
// process. It does nothing if the process cannot be traced or has no debug register left.
// The fabric must not be locked.
func (c *Call) Watch(addr uint64, calls int, hook Hook) {
	if debugRegisters == 0 || c.session == nil || addr == 0 {
		return
	}
	t, pid := c.session.host.sup.tracer, c.Process.pid
	t.do(func() {
		b := t.breakpoints[pid]
		if b == nil || b.process != c.Process {
			if lent := t.loans[pid] != nil && t.tracees[threadID(c.Thread)] == nil; lent || !t.seizeThreads(c.session, pid) {
				return
			}
			b = &breakpoints{tracer: t, process: c.Process}
			t.breakpoints[pid] = b
		}
		b.watch(breakpoint{addr, hook, calls})
	})
}

func (b *breakpoints) watch(p breakpoint) {
	holding := func(addr uint64) int {
		return slices.IndexFunc(b.slots[:], func(old breakpoint) bool { return old.addr == addr })
	}
	if same := holding(p.addr); same >= 0 {
		b.slots[same] = p
	} else if free := holding(0); free >= 0 {
		b.slots[free] = p
		for _, e := range b.tracer.tracees { // each loads its registers when it stops
			if e.processID() == b.process.pid {
				e.interruptUnnoticed()
			}
		}
	}
}

func (e *tracee) processID() int {
	if e.pid == 0 {
		e.pid = processID(int(e.threadID))
	}
	return e.pid
}

// loadBreakpoints brings a stopped thread's debug registers up to date. A thread that leaves gets none.
func (t *tracer) loadBreakpoints(e *tracee) {
	var wanted [debugRegisters]uint64
	if len(t.breakpoints) > 0 && !e.leaving {
		if b := t.breakpoints[e.processID()]; b != nil {
			for i, p := range b.slots {
				if wanted[i] = e.awaiting[i].addr; wanted[i] == 0 {
					wanted[i] = p.addr
				}
			}
		}
	}
	if wanted != e.loaded {
		e.setDebugRegisters(e.loaded, wanted)
		e.loaded, e.hadBreakpoints = wanted, true
	}
}

// hasTrapPending reports whether a thread has reached a breakpoint, and has stopped for something else first.
// Its SIGTRAP would kill it if we detached now.
func (e *tracee) hasTrapPending() bool {
	return e.hadBreakpoints && signalSet(statusOf(int(e.threadID)).number("SigPnd", 16)).has(unix.SIGTRAP)
}

// atBreakpoint is for a thread that has stopped for SIGTRAP. It reports false if that is not from a breakpoint of ours.
func (t *tracer) atBreakpoint(e *tracee) bool {
	if !e.hadBreakpoints || !e.stoppedByDebugRegister() {
		return false
	}
	regs, b := e.registers(), t.breakpoints[e.processID()]
	for i, addr := range e.loaded {
		if addr != frameOf(&regs).PC {
			continue
		}
		if awaited := e.awaiting[i]; awaited.addr == addr {
			e.awaiting[i] = awaitedReturn{}
			awaited.returned(int(int32(*resultOf(&regs))))
		} else if b != nil && b.slots[i].addr == addr {
			e.awaiting[i] = b.enter(&b.slots[i], e.threadID, &regs)
		}
	}
	return true
}

func (b *breakpoints) enter(p *breakpoint, thread threadID, regs *unix.PtraceRegs) (awaited awaitedReturn) {
	call := FunctionCall{b.process, argumentsOf(regs), b.process.stackReader().Unwind(int(thread), frameOf(regs)), b}
	hook := p.hook
	if p.left--; p.left == 0 {
		*p = breakpoint{}
	}
	if awaited.returned = hook(call); awaited.returned != nil {
		_ = b.process.Read(bytesOf(&awaited.addr), stackOf(regs)) // the thread has just written it
	}
	return awaited
}
