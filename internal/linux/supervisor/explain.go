//go:build linux

package supervisor

import (
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/why"
)

// explanations is the part of a Host that tells the user what its programs cannot be told by an errno.
type explanations struct {
	record func(kind why.Kind, cause string)
	// lastClosed is the thread that explainClosed last reported. Each of its calls would repeat that.
	lastClosed atomic.Int32
}

// ExplainTo has record called, from any goroutine, with the causes of refusals and with warnings.
// It is called before the host's first program starts.
func (h *Host) ExplainTo(record func(kind why.Kind, cause string)) { h.record = record }

// explain must be called without the fabric's lock.
func (h *Host) explain(kind why.Kind, format string, args ...any) {
	if h.record != nil {
		h.record(kind, fmt.Sprintf(format, args...))
	}
}

// explainLater is explain for a caller that may hold the fabric's lock, or must not wait for it.
func (h *Host) explainLater(kind why.Kind, format string, args ...any) {
	go h.explain(kind, format, args...)
}

// explain puts the caller's name before the cause.
func (c *Call) explain(kind why.Kind, format string, args ...any) {
	c.session.host.explain(kind, "%s %s", nameOf(c.Thread), fmt.Sprintf(format, args...))
}

// explainClosed says why the kernel does not let us into a thread's memory and descriptors.
func (h *Host) explainClosed(tid int) {
	// /proc also denies access to a thread that is exiting. Only a closed one gives EPERM here.
	if h.lastClosed.Load() == int32(tid) || copyFrom(tid, make([]byte, 1), 0) != unix.EPERM {
		return
	}
	h.lastClosed.Store(int32(tid))
	cause := "is not dumpable, as happens when its file cannot be read"
	ids := func(id int) string { return fmt.Sprintf("%d\t%[1]d\t%[1]d\t%[1]d", id) }
	if status := statusOf(tid); status.field("Uid") != ids(os.Getuid()) || status.field("Gid") != ids(os.Getgid()) {
		cause = "has changed its user or group id"
	}
	h.explainLater(why.Failure, "%s %s, so softib may not read its memory: it has lost the host's devices, files and name; "+
		"give softib CAP_SYS_PTRACE (in a container, --cap-add SYS_PTRACE)", nameOf(tid), cause)
}

// sysStopDumps refuses prctl(PR_SET_DUMPABLE, 0) if that would close the caller to us.
func sysStopDumps(c *Call) reply {
	if c.arg(1) != 0 || hasCapability(unix.CAP_SYS_PTRACE) {
		return proceed
	}
	c.explain(why.Refusal, "must stay dumpable, so prctl(PR_SET_DUMPABLE, 0) failed: without CAP_SYS_PTRACE, softib could no longer read its memory")
	return fail(unix.EPERM)
}

func hasCapability(capability int) bool {
	var have [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &have[0])
	return err == nil && have[capability/32].Effective&(1<<(capability%32)) != 0
}
