//go:build linux

package supervisor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data.
const (
	dataNumber = 0
	dataArch   = 4
	dataArgs   = 16
)

// A condition compiles to code that runs off its end if it holds, and otherwise
// skips that many instructions more.
type condition func(w window, otherwise uint8) []bpf.Instruction

// loadArg loads the low half of an argument.
func loadArg(arg uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: dataArgs + 8*arg, Size: 4} }

func always(window, uint8) []bpf.Instruction { return nil }

func inWindow(arg uint32) condition {
	return func(w window, otherwise uint8) []bpf.Instruction {
		return []bpf.Instruction{
			loadArg(arg),
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: uint32(w.Low.Start), SkipFalse: 3 + otherwise},
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: uint32(w.Low.End), SkipFalse: 2},
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: uint32(w.High.Start), SkipFalse: 1 + otherwise},
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: uint32(w.High.End), SkipTrue: otherwise},
		}
	}
}

// onDevice is inWindow without the numbers of bypasses.
func onDevice(w window, otherwise uint8) []bpf.Instruction {
	return inWindow(0)(w.devices(), otherwise)
}

func oneOf(arg uint32, values ...uint32) condition {
	return func(_ window, otherwise uint8) []bpf.Instruction {
		code := []bpf.Instruction{loadArg(arg)}
		for i, v := range values {
			test := bpf.JumpIf{Cond: bpf.JumpEqual, Val: v, SkipTrue: uint8(len(values) - 1 - i)}
			if test.SkipTrue == 0 {
				test.SkipFalse = otherwise
			}
			code = append(code, test)
		}
		return code
	}
}

func lacks(arg, flags uint32) condition {
	return func(_ window, otherwise uint8) []bpf.Instruction {
		return []bpf.Instruction{loadArg(arg), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: flags, SkipTrue: otherwise}}
	}
}

// notNull tests both halves of a pointer.
func notNull(arg uint32) condition {
	return func(_ window, otherwise uint8) []bpf.Instruction {
		return []bpf.Instruction{
			loadArg(arg), bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipFalse: 2},
			bpf.LoadAbsolute{Off: dataArgs + 8*arg + 4, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipTrue: otherwise},
		}
	}
}

func hasAny(arg, bits uint32) condition {
	return func(_ window, otherwise uint8) []bpf.Instruction {
		return []bpf.Instruction{loadArg(arg), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: bits, SkipFalse: otherwise}}
	}
}

func both(a, b condition) condition {
	return func(w window, otherwise uint8) []bpf.Instruction {
		second := b(w, otherwise)
		return append(a(w, uint8(len(second))+otherwise), second...)
	}
}

func either(a, b condition) condition {
	return func(w window, otherwise uint8) []bpf.Instruction {
		second := b(w, otherwise)
		return append(append(a(w, 1), bpf.Jump{Skip: uint32(len(second))}), second...)
	}
}

// filter compiles the traps. The kernel sees which calls are allowed whatever their
// arguments, and does not run the filter for those.
func filter(w window) []bpf.Instruction {
	allow, notify := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}, bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}
	code := []bpf.Instruction{
		bpf.LoadAbsolute{Off: dataArch, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: auditArch, SkipTrue: 1},
		allow,
		bpf.LoadAbsolute{Off: dataNumber, Size: 4},
	}
	for _, t := range traps() {
		body := append(t.when(w, 1), notify, allow)
		code = append(code, bpf.JumpIf{Cond: bpf.JumpEqual, Val: t.nr, SkipFalse: uint8(len(body))})
		code = append(code, body...)
	}
	return append(code, allow)
}

// interpreterOf returns the filter in a form that isTrapped can run.
func interpreterOf(w window) *bpf.VM {
	vm, err := bpf.NewVM(filter(w))
	if err != nil {
		panic(err) // the table of traps is wrong
	}
	return vm
}

// isTrapped reports whether a filter sends us a call.
func isTrapped(filter *bpf.VM, call systemCall) bool {
	// The interpreter is made for packets, so it loads each word as big-endian.
	var data [dataArgs + 8*len(call.args)]byte
	binary.BigEndian.PutUint32(data[dataNumber:], uint32(call.nr))
	binary.BigEndian.PutUint32(data[dataArch:], auditArch)
	for i, arg := range call.args {
		binary.BigEndian.PutUint64(data[dataArgs+8*i:], bits.RotateLeft64(arg, 32))
	}
	verdict, _ := filter.Run(data[:]) // NewVM has checked the instructions
	return verdict == unix.SECCOMP_RET_USER_NOTIF
}

// installFilter puts the calling thread, and no other, under the filter, and returns its listener.
func installFilter(w window) (int, error) {
	code, err := bpf.Assemble(filter(w))
	if err != nil {
		return 0, err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, explainFilter(err)
	}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV |
		unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	program := unix.SockFprog{Len: uint16(len(code)), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, explainFilter(errno)
	}
	return int(fd), nil
}

// explainFilter does not wrap err, which would read as a fault of the program to be run.
func explainFilter(err error) error {
	advice := `it needs Linux 5.19 or later, with seccomp allowed; run "softib doctor --system"`
	if errors.Is(err, unix.EBUSY) {
		advice = adviceIfSupervised(sysctl("kernel/osrelease"), statusOf(1).number("Seccomp_filters", 10) > 0)
	}
	return fmt.Errorf("cannot supervise programs (seccomp: %s): %s", err.Error(), advice)
}

const wslRemedy = `set networkingMode=nat under [wsl2] in %UserProfile%\.wslconfig, and run "wsl --shutdown"`

// adviceIfSupervised explains EBUSY: a process can have only one filter that notifies a supervisor.
// With mirrored networking, WSL2 puts such a filter on process 1, and so on every process.
func adviceIfSupervised(release string, initIsFiltered bool) string {
	if initIsFiltered && strings.Contains(strings.ToLower(release), "microsoft") {
		return "WSL2's mirrored networking already supervises every process; " + wslRemedy
	}
	return "this process is already supervised, perhaps as a program on a softib host; start the fabric from outside"
}
