//go:build linux

package supervisor

import (
	"slices"

	"golang.org/x/sys/unix"
)

// A trap sends a system call to serve, if its arguments meet the condition.
type trap struct {
	nr    uint32
	when  condition
	serve func(*Call) reply
}

// traps lists every call that comes to us. The filter tests them in this order.
func traps() []trap {
	onWindow := inWindow(0)
	return slices.Concat([]trap{
		{unix.SYS_WRITE, onDevice, sysWrite},
		{unix.SYS_READ, onWindow, sysRead},
		{unix.SYS_IOCTL, onWindow, sysIoctl},
		{unix.SYS_CLOSE, onWindow, sysClose},
		{unix.SYS_FSTAT, onWindow, sysFstat},
		{unix.SYS_PREAD64, onWindow, sysPread},
		{unix.SYS_PWRITE64, onWindow, sysOtherWrite},
		{unix.SYS_READV, onWindow, sysReadv},
		{unix.SYS_WRITEV, onWindow, sysWritev},
		{unix.SYS_FCNTL, both(onWindow, oneOf(1, unix.F_DUPFD, unix.F_DUPFD_CLOEXEC)), sysDupAbove},
		{unix.SYS_DUP, onWindow, sysDup},
		{unix.SYS_DUP3, either(onWindow, inWindow(1)), sysDupOnto},
		{unix.SYS_CLOSE_RANGE, always, sysCloseRange},

		{unix.SYS_OPENAT, always, sysOpenat},
		{sysFstatatNumber, either(lacks(3, unix.AT_EMPTY_PATH), onWindow), sysFstatat},
		{unix.SYS_STATX, either(lacks(2, unix.AT_EMPTY_PATH), onWindow), sysStatx},
		{unix.SYS_OPENAT2, always, sysOpenat2},
		{unix.SYS_FACCESSAT, always, sysFaccessat},
		{unix.SYS_FACCESSAT2, always, sysFaccessat2},
		{unix.SYS_READLINKAT, always, sysReadlinkat},
		{unix.SYS_GETXATTR, always, sysGetxattr},
		{unix.SYS_LGETXATTR, always, sysGetxattr},
		{unix.SYS_LISTXATTR, always, sysListxattr},
		{unix.SYS_LLISTXATTR, always, sysListxattr},
		{unix.SYS_GETDENTS64, always, sysGetdents},
		{unix.SYS_CHDIR, always, sysChdir},
		{unix.SYS_GETCWD, always, sysGetcwd},
		{unix.SYS_STATFS, always, sysStatfs},
		{unix.SYS_MKDIRAT, always, sysMkdirat},
		{unix.SYS_MOUNT, hasAny(3, unix.MS_BIND), sysBindMount},

		{unix.SYS_UNAME, always, sysUname},
		{unix.SYS_EXECVE, always, sysExec},
		{unix.SYS_EXECVEAT, always, sysExec},
		{unix.SYS_RT_SIGACTION, notNull(1), sysSigaction},
		{unix.SYS_PTRACE, either(oneOf(0, attachRequests...), passesSignal), sysPtrace},
		{unix.SYS_PRCTL, either(both(oneOf(0, unix.PR_SET_DUMPABLE), oneOf(1, 0)), probesSeccomp), sysPrctl},
	}, unmapTraps(), pathChangeTraps(), socketTraps(), legacyTraps())
}

// handlers holds the traps by number.
var handlers [512]func(*Call) reply

func init() {
	for _, t := range traps() {
		handlers[t.nr] = t.serve
	}
}
