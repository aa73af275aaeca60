//go:build linux

package supervisor

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/linux/stack"
)

// stackPatience bounds the wait for a thread to fall asleep or to stop.
const stackPatience = 2 * time.Second

func (p *Process) stackReader() *stack.Reader {
	if p.stacks.Load() == nil {
		p.stacks.CompareAndSwap(nil, stack.NewReader(p.pid, p))
	}
	return p.stacks.Load()
}

// Stack reads the caller's stack. That takes some microseconds, so only a strict fabric asks for it.
func (c *Call) Stack() *finding.Stack {
	if c.session == nil || !c.identify() {
		return nil
	}
	return c.Process.stackReader().Unwind(c.Thread, c.registers())
}

// StackAround is a quicker Stack for a call that one function makes, with the address of a local variable of its own.
// That address then decides the stack pointer, so /proc is asked only once for it.
func (c *Call) StackAround(local uint64) *finding.Stack {
	if c.session == nil || !c.identify() {
		return nil
	}
	reader := c.Process.stackReader()
	return reader.Unwind(c.Thread, reader.Remembered(c.ip, local, c.registers))
}

// registers waits for the caller to fall asleep, which it does just after it has woken us.
func (c *Call) registers() stack.Registers {
	const quickTries = 50
	reader := c.Process.stackReader()
	regs, asleep := reader.Asleep(c.Thread)
	for tries, start := 0, time.Now(); !asleep && time.Since(start) < stackPatience; tries++ {
		if _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0); tries > quickTries {
			time.Sleep(100 * time.Microsecond)
		}
		regs, asleep = reader.Asleep(c.Thread)
	}
	return regs
}

// StackOf reads the stack of any thread of the process. A thread that runs is stopped for a moment.
// The stack has no calls if that is not possible. The fabric must not be locked.
func (p *Process) StackOf(thread int) *finding.Stack {
	reader := p.stackReader()
	regs, asleep := reader.Asleep(thread)
	if asleep || p.host == nil {
		return reader.Unwind(thread, regs)
	}
	if s, ok := readStopped(p, thread, func(regs *unix.PtraceRegs) *finding.Stack { return reader.Unwind(thread, frameOf(regs)) }); ok {
		return s
	}
	return reader.Unwind(thread, stack.Registers{})
}

// Peek stops a running thread for a moment, and returns its program counter and general registers.
// It reports false if the thread sleeps or cannot be stopped. The fabric must not be locked.
func (p *Process) Peek(thread int) (pc uint64, general []byte, ok bool) {
	if _, asleep := p.stackReader().Asleep(thread); asleep || p.host == nil {
		return 0, nil, false
	}
	regs, ok := readStopped(p, thread, func(regs *unix.PtraceRegs) unix.PtraceRegs { return *regs })
	return frameOf(&regs).PC, generalRegisters(&regs), ok
}

// readStopped calls read while a thread is stopped.
func readStopped[T any](p *Process, thread int, read func(*unix.PtraceRegs) T) (result T, ok bool) {
	t, results, asked := p.host.sup.tracer, make(chan T, 1), false
	t.do(func() {
		asked = t.whenStopped(threadID(thread), func(regs *unix.PtraceRegs) { results <- read(regs) })
	})
	if asked {
		select {
		case result = <-results:
			return result, true
		case <-time.After(stackPatience):
		}
	}
	return result, false
}

// whenStopped has f called at a thread's next stop, and reports whether it can stop the thread.
func (t *tracer) whenStopped(tid threadID, f func(*unix.PtraceRegs)) bool {
	e := t.tracees[tid]
	if e == nil {
		if tid.seize() != nil {
			return false
		}
		e = t.add(tid, t.baseFilter)
		e.leaving = true
	}
	e.atStop = f
	return e.interruptUnnoticed()
}

// interruptUnnoticed stops a thread, and has any call resumed that this ends early.
func (e *tracee) interruptUnnoticed() bool {
	e.interrupted = true
	return e.interrupt() == nil
}

// afterInterrupt runs when a thread has stopped for an interrupt of ours.
func (e *tracee) afterInterrupt() {
	if !e.interrupted {
		return
	}
	regs := e.registers()
	if e.atStop != nil {
		e.atStop(&regs)
	}
	if e.interrupted, e.atStop = false, nil; e.injecting == nil && e.held == nil {
		e.resumeCall(&regs, func() bool { return true })
	}
}
