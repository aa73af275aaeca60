//go:build linux

package supervisor

import "golang.org/x/sys/unix"

// An injection makes a thread that is returning from a trapped call make other calls first, with
// all signals blocked. It is for what only that thread can do.
type injection struct {
	// calls is given the results so far and the thread's stack pointer. It returns
	// the next call, or nil and the result that the trapped call is to have.
	calls func(results []int64, stack uint64) (next *systemCall, result int64)

	started bool
	results []int64
	// saved and mask are the thread's own registers and signal mask.
	saved unix.PtraceRegs
	mask  signalSet
}

// borrow returns the caller as a tracee. If it was none, it is detached again when the work is
// done. Interrupt it afterwards, so that it stops.
func (t *tracer) borrow(c *Call) (*tracee, error) {
	tid := threadID(c.Thread)
	if e := t.tracees[tid]; e != nil {
		return e, nil
	}
	if err := tid.seize(); err != nil {
		return nil, err
	}
	e := t.add(tid, c.session.filter())
	e.leaving = true
	return e, nil
}

// start runs at the thread's first stop after the trapped call. It does nothing at later ones, or on nil.
func (j *injection) start(e *tracee) {
	if j != nil && !j.started {
		j.started, j.saved, j.mask = true, e.registers(), e.block(allSignals)
		j.next(e)
	}
}

// advance runs each time that a call returns.
func (j *injection) advance(e *tracee, result int64) {
	switch {
	case !j.started:
		j.start(e)
	case result == -int64(erestartsys): // SIGSTOP came, and the kernel restarts the call
	default:
		j.results = append(j.results, result)
		j.next(e)
	}
}

func (j *injection) next(e *tracee) {
	regs := j.saved
	if call, result := j.calls(j.results, stackOf(&regs)); call != nil {
		repeatAs(&regs, call)
		e.setRegisters(&regs)
	} else {
		*resultOf(&regs) = uint64(result)
		e.setRegisters(&regs)
		e.restoreMask(j.mask)
		e.injecting = nil
	}
}
