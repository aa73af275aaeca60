//go:build linux

package supervisor

import "golang.org/x/sys/unix"

// probesSeccomp holds for the prctl that asks whether the kernel has seccomp filters. It passes no filter, and expects EFAULT.
var probesSeccomp = both(oneOf(0, unix.PR_SET_SECCOMP), oneOf(2, 0))

func sysPrctl(c *Call) reply {
	if c.intArg(0) == unix.PR_SET_DUMPABLE {
		return sysStopDumps(c)
	}
	// With --seccomp-bpf, strace has a filter stop each call that it is to show. Our filter outranks that one, so strace
	// would miss all the calls that we trap. If it finds that there are no filters, it stops every call by ptrace alone.
	if statusOf(c.Thread).field("Name") == "strace" {
		return fail(unix.EINVAL)
	}
	return proceed
}
