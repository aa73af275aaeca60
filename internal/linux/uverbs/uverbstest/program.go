//go:build linux

package uverbstest

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
	"github.com/softib/softib/topology"
)

// A Program is this process, with one open device on a virtual fabric. The adapter's port is active.
type Program struct {
	Device *uverbs.Context
	T      testing.TB
	Call   *supervisor.Call
	// Scratch holds the arguments of calls, where the garbage collector does not move them.
	Scratch []byte
	// Buffer is registered in the domain PD, under Key.
	Buffer  []byte
	PD, Key uint32

	closed bool
}

// The port's LID, and the size of Buffer.
const (
	OwnLID     = 1
	BufferSize = 4096
)

const (
	bodySize             = 512
	headerSize, attrSize = int(unsafe.Sizeof(abi.UverbsIoctlHdr{})), int(unsafe.Sizeof(abi.UverbsAttr{}))
)

// Open opens a device of a provider's, which is closed with the test.
func Open(t testing.TB, provider *uverbs.Provider) *Program {
	f := fabric.New(topology.Default(), fabric.Options{Virtual: true})
	t.Cleanup(f.Close)
	a := f.Adapter(f.Topology.Hosts()[0].Adapters[0])
	f.Do(func() {
		a.Ports[1].LID = OwnLID
		a.Ports[1].Advance(link.Armed)
		a.Ports[1].Advance(link.Active)
	})
	fd, err := supervisor.NewMemory("device", supervisor.MemorySize)
	Must(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	p := &Program{
		Device: (&uverbs.Driver{Fabric: f}).Open(a, provider, nil, fd), T: t, Scratch: Mapped(t, 5*bodySize), Buffer: Mapped(t, BufferSize),
		Call: &supervisor.Call{Process: supervisor.Self(), Thread: os.Getpid()},
	}
	t.Cleanup(p.close)
	p.PD = Ask[abi.UverbsHandle](p, abi.IB_USER_VERBS_CMD_ALLOC_PD, abi.UverbsResponse{}, nil).Handle
	p.Key = Ask[abi.UverbsRegMRResp](p, abi.IB_USER_VERBS_CMD_REG_MR, abi.UverbsRegMR{
		PDHandle: p.PD, Start: AddressOf(p.Buffer), HCAVA: AddressOf(p.Buffer), Length: BufferSize,
		AccessFlags: uint32(adapter.LocalWrite | adapter.RemoteWrite | adapter.RemoteRead | adapter.FlushGlobal),
	}, nil).LKey
	return p
}

func (p *Program) close() {
	if !p.closed {
		p.closed = true
		p.Device.Close()
	}
}

// LeavesNothing closes the device, and checks that the adapter is as new.
func (p *Program) LeavesNothing() {
	p.close()
	if used := p.Device.Adapter.Used(); used != (adapter.Counts{}) {
		p.T.Errorf("closing left %v", used)
	}
}

// Invoke sends a command with the driver's part of its request, and returns the memory of its response.
func (p *Program) Invoke(number uint32, request, driver []byte) ([]byte, error) {
	input := func(id uint16, room, data []byte) abi.UverbsAttr {
		attr := abi.UverbsAttr{AttrID: id, Len: uint16(copy(room[:bodySize], data)), Data: AddressOf(room)}
		if len(data) <= int(unsafe.Sizeof(attr.Data)) {
			attr.Data = *uverbs.View[uint64](room)
		}
		return attr
	}
	out := p.Scratch[3*bodySize:]
	attrs := [...]abi.UverbsAttr{
		{AttrID: abi.UVERBS_ATTR_WRITE_CMD, Len: 8, Data: uint64(number)},
		input(abi.UVERBS_ATTR_CORE_IN, p.Scratch[bodySize:], request), input(abi.UVERBS_ATTR_UHW_IN, p.Scratch[2*bodySize:], driver),
		{AttrID: abi.UVERBS_ATTR_CORE_OUT, Len: bodySize, Data: AddressOf(out)},
	}
	*uverbs.View[abi.UverbsIoctlHdr](p.Scratch) = abi.UverbsIoctlHdr{Length: uint16(headerSize + len(attrs)*attrSize), NumAttrs: uint16(len(attrs))}
	copy(p.Scratch[headerSize:], abi.Bytes(&attrs))
	_, err := p.Device.Ioctl(p.Call, abi.RDMA_VERBS_IOCTL, AddressOf(p.Scratch))
	return out, err
}

// Ask is Invoke for a command that must succeed.
func Ask[Response, Request any](p *Program, number uint32, request Request, driver []byte) Response {
	p.T.Helper()
	out, err := p.Invoke(number, abi.Bytes(&request), driver)
	Must(p.T, err)
	return *uverbs.View[Response](out)
}

// NewCQ returns the handle of a CQ that has no channel.
func (p *Program) NewCQ(entries uint32, driver []byte) uint32 {
	return Ask[abi.UverbsCreateCQResp](p, abi.IB_USER_VERBS_CMD_CREATE_CQ,
		abi.UverbsCreateCQ{UverbsCQInit: abi.UverbsCQInit{CQE: entries, CompChannel: -1}}, driver).CQHandle
}

// NewQP returns the handle of a small RC QP in RTS, which is connected to itself and signals each request.
func (p *Program) NewQP(cq uint32, driver []byte) uint32 {
	made := Ask[abi.UverbsCreateQPResp](p, abi.IB_USER_VERBS_CMD_CREATE_QP, abi.UverbsCreateQP{UverbsQPInit: abi.UverbsQPInit{
		PDHandle: p.PD, SendCQHandle: cq, RecvCQHandle: cq, QPType: abi.IB_UVERBS_QPT_RC, SQSigAll: 1,
		Cap: abi.UverbsQPCap{MaxSendWR: 3, MaxRecvWR: 3, MaxSendSGE: 1, MaxRecvSGE: 1},
	}}, driver)
	req := abi.UverbsModifyQP{QPHandle: made.QPHandle, Dest: abi.UverbsQPDest{DLID: OwnLID, PortNum: 1}, UverbsQPFields: abi.UverbsQPFields{
		PortNum: 1, PathMTU: uint8(wire.MTU1024), DestQPNum: made.QPN, MaxDestRdAtomic: 1,
		QPAccessFlags: uint32(adapter.RemoteWrite | adapter.RemoteRead | adapter.FlushGlobal),
	}}
	for _, mask := range []adapter.AttrMask{
		adapter.AttrPKeyIndex | adapter.AttrPort | adapter.AttrAccess,
		adapter.AttrAddress | adapter.AttrMTU | adapter.AttrDestQP | adapter.AttrRecvPSN | adapter.AttrMaxDestReads | adapter.AttrMinRNRTimer,
		adapter.AttrSendPSN | adapter.AttrTimeout | adapter.AttrRetryCount | adapter.AttrRNRRetry | adapter.AttrMaxReads,
	} {
		req.QPState++
		req.AttrMask = uint32(mask | adapter.AttrState)
		Ask[struct{}](p, abi.IB_USER_VERBS_CMD_MODIFY_QP, req, nil)
	}
	return made.QPHandle
}

// Commands returns the numbers that a command can have, and a few more.
func Commands() (numbers []uint32) {
	for number := range uint32(abi.IB_USER_VERBS_CMD_CREATE_XSRQ + 2) {
		numbers = append(numbers, number, number|abi.IB_USER_VERBS_CMD_FLAG_EXTENDED)
	}
	return numbers
}

// AddressOf returns where b starts.
func AddressOf(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

// Mapped returns memory outside Go's heap, which lasts as long as the test.
func Mapped(t testing.TB, size int) []byte {
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	Must(t, err)
	t.Cleanup(func() { _ = unix.Munmap(mem) })
	return mem
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
