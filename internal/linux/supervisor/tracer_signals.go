//go:build linux

package supervisor

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Until we have received a trapped call, a signal ends it with ERESTARTSYS, and a handler
// without SA_RESTART turns that into EINTR. Outside softib, stat or close never fails so.
//
// We cannot simply restart such calls, because the same result is right for a call that
// really waits, such as the open of a FIFO. Only the kernel knows which calls wait. So
// the tracer moves the signal to a moment at which the kernel can tell:
//
//  1. The thread stops for the signal. The tracer holds the signal back, blocks all
//     others, and lets the kernel restart the call. Nothing can interrupt it now.
//  2. The receiver answers the call, and then sends the thread markerSignal. A call that
//     waits is interrupted by that. Any other call finishes.
//  3. The thread stops for the marker. The tracer restores the signal mask, and delivers
//     the held signal in the marker's place.
//
// To the program, the signal came a few microseconds later.

// markerSignal is one that neither Linux nor any common program uses.
const markerSignal = unix.SIGSTKFLT

// A heldSignal is a signal between steps 1 and 3.
type heldSignal struct {
	info unix.Siginfo
	// mask is the thread's own signal mask.
	mask signalSet
	// owesMarker is set if the program was itself sent markerSignal meanwhile.
	owesMarker bool
	// received is set once the receiver has the restarted call.
	received atomic.Bool

	// mu makes the receiver and the tracer send one marker between them.
	mu     sync.Mutex
	thread threadID
	marked bool
}

// atSignal returns the signal to deliver to a thread that has stopped for sig, or 0 for none.
func (t *tracer) atSignal(e *tracee, sig unix.Signal) unix.Signal {
	if h := e.held; h != nil && sig == markerSignal {
		if !h.wasMarked() { // the program uses that signal too, and gets it after the held one
			h.owesMarker = true
			return 0
		}
		t.setHeld(e, nil)
		if e.restoreMask(h.mask); h.owesMarker {
			e.signal(markerSignal)
		}
		e.transfer(unix.PTRACE_SETSIGINFO, 0, unsafe.Pointer(&h.info))
		return unix.Signal(h.info.Signo)
	}
	if sig == unix.SIGSTOP { // which alone gets through while a signal is held
		return sig
	}
	regs := e.registers()
	call, restartable := restartableCall(e.threadID, &regs)
	if !restartable {
		e.resumeIfIgnored(sig, &regs)
		return sig
	}
	// With no handler to run, the kernel restarts the call anyway.
	if !isTrapped(e.filter, call) || !statusOf(int(e.threadID)).caught().has(sig) {
		return sig
	}
	h := &heldSignal{thread: e.threadID, mask: e.block(allSignals &^ setOf(markerSignal))}
	e.transfer(unix.PTRACE_GETSIGINFO, 0, unsafe.Pointer(&h.info))
	t.setHeld(e, h)
	return 0
}

func (t *tracer) setHeld(e *tracee, h *heldSignal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if h != nil {
		t.holding.Add(1)
	} else if e.held != nil {
		t.holding.Add(-1)
	}
	e.held = h
}

// heldFor is called by a receiver that has just received a call. It returns the signal
// that is held for the caller, or nil.
func (t *tracer) heldFor(tid int) *heldSignal {
	if t.holding.Load() == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.tracees[threadID(tid)]
	if e == nil || e.held == nil {
		return nil
	}
	e.held.received.Store(true)
	return e.held
}

// atReturn makes sure that the marker is sent before the thread runs its own code, because
// the receiver may be slower than the call. If SIGSTOP has interrupted the call again
// before it was received, the kernel restarts it once more, and the signal stays held.
func (h *heldSignal) atReturn(result int64) {
	if h.received.Load() || result != -int64(erestartsys) {
		h.sendMarker()
	}
}

func (h *heldSignal) sendMarker() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.marked {
		h.marked = h.thread.signal(markerSignal)
	}
}

func (h *heldSignal) wasMarked() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.marked
}

// signal reports whether the thread still exists. Any thread may call it.
func (t threadID) signal(sig unix.Signal) bool {
	_, _, errno := unix.RawSyscall(unix.SYS_TKILL, uintptr(t), uintptr(sig), 0)
	return errno == 0
}

func (h *heldSignal) moveTo(tid threadID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.thread = tid
}
