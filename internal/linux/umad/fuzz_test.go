//go:build linux

package umad

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/node/madtest"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/abi"
)

// Two programs make the same ioctl, and one writes a record twice. Whatever they hold,
// reading ends and closing leaves nothing behind.
func FuzzCalls(f *testing.F) {
	requests := []uint32{abi.IB_USER_MAD_REGISTER_AGENT2, abi.IB_USER_MAD_REGISTER_AGENT, abi.IB_USER_MAD_UNREGISTER_AGENT, abi.IB_USER_MAD_ENABLE_PKEY}
	sa := abi.UserMADRegReq2{QPN: 1, MgmtClass: uint8(mad.ClassSA), MgmtClassVersion: 2, RMPPVersion: 1, MethodMask: [2]uint64{1<<64 - 1}}
	arg, _ := binary.Append(nil, binary.NativeEndian, sa)
	long := append(request(mad.ClassSA, mad.MethodGetMulti, 0), make([]byte, 500)...)
	long.SetRMPP(mad.RMPP{Active: true})
	for which := range uint8(len(requests)) {
		for id, m := range []mad.MAD{request(mad.ClassSM, mad.MethodGet, mad.AttrNodeInfo), long} {
			h := toB(uint32(id))
			f.Add(which, arg, append(slices.Clone(bytesOf(&h, longHeader)), m...), uint16(320))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, arg, record []byte, room uint16) {
		n := madtest.New(t)
		programs := []*program{open(t, n, n.A), open(t, n, n.B)}
		for _, g := range programs {
			g.register(abi.UserMADRegReq2{})
			copy(g.memory, arg)
			_, _ = g.Ioctl(g.call, requests[int(which)%len(requests)], g.addr())
		}
		for range 2 {
			g := programs[0]
			_, _ = g.Write(g.call, g.addr(), copy(g.memory, record))
			n.Run(time.Second)
		}
		for _, g := range programs {
			_, _, _ = g.read(int(room))
			for g.ready {
				if _, _, err := g.read(len(g.memory)); err != nil {
					t.Fatalf("the file is readable, and reading gives %v", err)
				}
			}
			g.Close()
		}
		if n.Run(1000 * time.Hour); n.Env.Trains() != 0 {
			t.Errorf("%d packets are left", n.Env.Trains())
		}
	})
}
