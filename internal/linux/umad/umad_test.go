//go:build linux

package umad

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// A program drives a file as system calls would.
type program struct {
	*file
	t     testing.TB
	call  *supervisor.Call
	ready bool
	// memory is where the arguments go. It is on the heap, so it does not move.
	memory []byte
}

func open(t testing.TB, n *madtest.Net, p *node.Port) *program {
	g := &program{t: t, call: &supervisor.Call{Process: supervisor.Self()}, memory: make([]byte, 1<<20)}
	g.file = newFile(&port{fabric: n, node: p}, func(ready bool) { g.ready = ready })
	t.Cleanup(func() { runtime.KeepAlive(g) })
	return g
}

func (g *program) addr() uint64 { return uint64(uintptr(unsafe.Pointer(&g.memory[0]))) }

func (g *program) ioctl(request uint32, arg any) (id uint32, err error) {
	if _, err := binary.Encode(g.memory, binary.NativeEndian, arg); err != nil {
		g.t.Fatal(err)
	}
	_, err = g.Ioctl(g.call, request, g.addr())
	return binary.NativeEndian.Uint32(g.memory), err
}

func (g *program) register(r abi.UserMADRegReq2) uint32 {
	g.t.Helper()
	id, err := g.ioctl(abi.IB_USER_MAD_REGISTER_AGENT2, r)
	if err != nil {
		g.t.Fatal(err)
	}
	return id
}

func (g *program) write(h abi.UserMADHdr, m mad.MAD) error {
	n := copy(g.memory, bytesOf(&h, g.headerSize()))
	_, err := g.Write(g.call, g.addr(), n+copy(g.memory[n:], m))
	return err
}

func (g *program) read(size int) (h abi.UserMADHdr, m mad.MAD, err error) {
	n, err := g.Read(g.call, g.addr(), size)
	copy(bytesOf(&h, g.headerSize()), g.memory)
	return h, bytes.Clone(g.memory[min(g.headerSize(), n):n]), err
}

func want(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: %v, want %v", what, err, want)
	}
}

func toB(id uint32) abi.UserMADHdr {
	return abi.UserMADHdr{ID: id, LID: [2]byte{0, 4}, TimeoutMS: 100, Retries: 1}
}

func request(class mad.Class, method mad.Method, attr mad.AttrID) mad.MAD {
	m := mad.New(class, method, attr, 0)
	m.SetTID(0xAAAA_0000_0007)
	return m
}

func TestBothHeadersCarryARequestAndItsResponse(t *testing.T) {
	for _, size := range []int{56, 64} {
		n := madtest.New(t)
		g := open(t, n, n.A)
		if size == 64 {
			_, err := g.ioctl(abi.IB_USER_MAD_ENABLE_PKEY, uint32(0))
			want(t, "ENABLE_PKEY", err, nil)
		}
		id, err := g.ioctl(abi.IB_USER_MAD_REGISTER_AGENT, abi.UserMADRegReq{MgmtClass: 1, MgmtClassVersion: 1})
		want(t, "REGISTER_AGENT", err, nil)
		_, err = g.ioctl(abi.IB_USER_MAD_ENABLE_PKEY, uint32(0))
		want(t, "a late ENABLE_PKEY", err, syscall.EINVAL)
		want(t, "write", g.write(toB(id), request(mad.ClassSM, mad.MethodGet, mad.AttrNodeDescription)), nil)
		_, _, err = g.read(size + mad.Size - 1)
		want(t, "a short read", err, syscall.EINVAL)
		if !g.ready {
			t.Error("not readable")
		}
		h, m, err := g.read(1000)
		if err != nil || h.Length != uint32(size+mad.Size) || h.LID[1] != 4 || uint32(m.TID()) != 7 || m.Data()[0] != 'b' || g.ready {
			t.Errorf("read %+v, % x, %v", h, m, err)
		}
		_, _, err = g.read(1000)
		want(t, "a read of nothing", err, supervisor.ErrWait)
	}
}

func TestAnUnansweredMADComesBack(t *testing.T) {
	n := madtest.New(t)
	g, m := open(t, n, n.A), request(mad.ClassSA, mad.MethodGetTable, mad.AttrNodeRecord)
	id := g.register(abi.UserMADRegReq2{QPN: 1})
	want(t, "write", g.write(toB(id), m), nil)
	want(t, "the same again", g.write(toB(id), m), syscall.EINVAL)
	if n.Run(199 * time.Millisecond); g.ready {
		t.Fatal("given up before the second try had its time")
	}
	n.Run(time.Millisecond)
	if h, got, err := g.read(1000); err != nil || h.Status != uint32(syscall.ETIMEDOUT) || !bytes.Equal(got, m[:mad.HeaderSize]) {
		t.Fatalf("read %+v, % x, %v", h, got, err)
	}
	want(t, "write", g.write(toB(id), m), nil)
	if g.Close(); n.Env.Clock.Next() != clock.Never {
		t.Error("a timer outlives the file")
	}
}

func TestALongTableWaitsForABufferThatFits(t *testing.T) {
	n := madtest.New(t)
	client, server := open(t, n, n.A), open(t, n, n.B)
	sa := abi.UserMADRegReq2{QPN: 1, MgmtClass: uint8(mad.ClassSA), MgmtClassVersion: 2, RMPPVersion: 1}
	id := client.register(sa)
	sa.MethodMask[0] = 1 << mad.MethodGetTable
	server.register(sa)
	want(t, "the request", client.write(toB(id), request(mad.ClassSA, mad.MethodGetTable, mad.AttrNodeRecord)), nil)
	h, table, err := server.read(1000)
	want(t, "reading the request", err, nil)
	table = append(table, bytes.Repeat([]byte("record"), 5000)...)
	table.MakeResponse(mad.StatusOK)
	table.SetRMPP(mad.RMPP{Active: true})
	want(t, "the response", server.write(h, table), nil)

	h, _, err = client.read(longHeader + mad.Size)
	want(t, "a short read", err, syscall.ENOSPC)
	_, got, err := client.read(int(h.Length))
	if n.Run(time.Hour); err != nil || !bytes.Equal(got.Data(), table.Data()) || client.ready || server.ready {
		t.Fatalf("got %d of %d bytes, %v; more to read: %v, %v", len(got), len(table), err, client.ready, server.ready)
	}
}

func TestRefusals(t *testing.T) {
	n := madtest.New(t)
	g := open(t, n, n.A)
	serve := abi.UserMADRegReq2{QPN: 1, MgmtClass: 9, MgmtClassVersion: 1, MethodMask: [2]uint64{2}}
	g.register(serve)
	for what, r := range map[string]abi.UserMADRegReq2{
		"a method in use": serve, "QP2": {QPN: 2}, "SMPs on QP1": {QPN: 1, MgmtClass: 1}, "the SA on QP0": {MgmtClass: 3},
		"RMPP in a class without": {QPN: 1, MgmtClass: 4, RMPPVersion: 1}, "an unknown flag": {Flags: 2},
		"class 0x50": {QPN: 1, MgmtClass: 0x50}, "version 0x83": {QPN: 1, MgmtClass: 9, MgmtClassVersion: 0x83},
		"a vendor class with no OUI": {QPN: 1, MgmtClass: 0x30}, "raw RMPP with no class": {Flags: abi.IB_USER_MAD_USER_RMPP},
	} {
		_, err := g.ioctl(abi.IB_USER_MAD_REGISTER_AGENT2, r)
		want(t, what, err, syscall.EINVAL)
	}
	m := request(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo)
	want(t, "an unknown agent", g.write(toB(1), m), syscall.EIO)
	want(t, "an impossible agent", g.write(toB(maxAgents), m), syscall.EINVAL)
	want(t, "a cut-off MAD", g.write(toB(0), m[:30]), syscall.EINVAL)
	want(t, "an overlong MAD", g.write(toB(0), append(m, 0)), syscall.EINVAL)
	_, err := g.Write(g.call, 8, 320)
	want(t, "a bad address", err, syscall.EFAULT)
	for range maxAgents - 1 {
		g.register(abi.UserMADRegReq2{})
	}
	_, err = g.ioctl(abi.IB_USER_MAD_REGISTER_AGENT2, abi.UserMADRegReq2{})
	want(t, "one agent too many", err, syscall.ENOMEM)
	_, err = g.ioctl(abi.IB_USER_MAD_UNREGISTER_AGENT, uint32(0))
	want(t, "unregister", err, nil)
	g.register(serve)
}

func TestOneManagerAtATime(t *testing.T) {
	n := madtest.New(t)
	p := &port{fabric: n, node: n.B}
	first, err := p.openSM(nil, nil)
	want(t, "the first open", err, nil)
	_, err = p.openSM(nil, nil)
	want(t, "the second open", err, supervisor.ErrWait)
	during := n.B.Capabilities
	if first.Close(); during&^n.B.Capabilities != mad.CapIsSM {
		t.Errorf("capabilities %#x while open, and %#x after", during, n.B.Capabilities)
	}
}
