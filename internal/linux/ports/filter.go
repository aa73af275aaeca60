//go:build linux

package ports

import (
	"encoding/binary"
	"math"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// ignoreOtherHosts has a wildcard socket drop what is sent to other hosts' addresses. Calls from
// hosts are refused before that; this is for the senders that we do not trap. It leaves alone a
// socket that has a filter of its own.
func (h *Host) ignoreOtherHosts(s socket) {
	if size, err := s.option(unix.SOL_SOCKET, unix.SO_GET_FILTER, nil); err != nil || size != 0 {
		return
	}
	const ipHeader = 1<<32 - 0x100000 // SKF_NET_OFF
	const destination = ipHeader + 16
	code, _ := bpf.Assemble([]bpf.Instruction{ // these are all valid
		bpf.LoadAbsolute{Off: ipHeader, Size: 1},
		bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: 6 << 4, SkipTrue: 5}, // IPv6
		bpf.LoadAbsolute{Off: destination, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: binary.BigEndian.Uint32(h.addr.AsSlice()), SkipTrue: 3},
		bpf.JumpIf{Cond: bpf.JumpLessThan, Val: 127<<24 | 1<<16, SkipTrue: 2}, // below 127.1.0.0
		bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: 128 << 24, SkipTrue: 1},
		bpf.RetConstant{Val: 0},
		bpf.RetConstant{Val: math.MaxUint32},
	})
	program := unix.SockFprog{Len: uint16(len(code)), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	_ = unix.SetsockoptSockFprog(s.fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program) // it works without
}
