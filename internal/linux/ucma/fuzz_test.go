//go:build linux

package ucma

import (
	"maps"
	"net/netip"
	"slices"
	"testing"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/topology"
)

type readiness bool

func (r *readiness) SetReady(ready bool) { *r = readiness(ready) }

// In a script, each command has a slot: its number, its host, and then its struct.
const slotLen = 2 + 320

func step[T any](command uint32, host byte, cmd T) []byte {
	slot := make([]byte, slotLen)
	slot[0], slot[1] = byte(command), host
	copy(slot[2:], abi.Bytes(&cmd))
	return slot
}

// conversation returns the commands by which host 0 connects to host 1.
func conversation(space cma.Space, server netip.Addr) []byte {
	var to abi.SockaddrIn6
	putAddr(to[:], cma.Addr{IP: server, Port: 7471})
	param := abi.UcmaConnParam{QPNum: 0x11, Valid: 1}
	return slices.Concat(
		step(abi.RDMA_USER_CM_CMD_CREATE_ID, 1, abi.UcmaCreateID{UID: 1, PS: uint16(space)}),
		step(abi.RDMA_USER_CM_CMD_BIND_IP, 1, abi.UcmaBindIP{Addr: to}),
		step(abi.RDMA_USER_CM_CMD_LISTEN, 1, abi.UcmaIDValue{}),
		step(abi.RDMA_USER_CM_CMD_CREATE_ID, 0, abi.UcmaCreateID{UID: 1, PS: uint16(space)}),
		step(abi.RDMA_USER_CM_CMD_RESOLVE_IP, 0, abi.UcmaResolveIP{Dst: to}),
		step(abi.RDMA_USER_CM_CMD_RESOLVE_ROUTE, 0, abi.UcmaIDValue{}),
		step(abi.RDMA_USER_CM_CMD_CONNECT, 0, abi.UcmaConnect{Param: param}),
		step(abi.RDMA_USER_CM_CMD_GET_EVENT, 1, uint64(0)),
		step(abi.RDMA_USER_CM_CMD_ACCEPT, 1, abi.UcmaAccept{ID: 1, UID: 1, Param: param}),
		step(abi.RDMA_USER_CM_CMD_ACCEPT, 0, abi.UcmaAccept{}),
	)
}

// openFiles opens the device of two hosts.
func openFiles(t *testing.T) (*cluster.Cluster, []*file) {
	c, err := cluster.Start(t.Context(), topology.Default(), cluster.Options{Engine: fabric.Options{Virtual: true}})
	if err != nil {
		t.Fatal(err)
	}
	var files []*file
	for _, name := range []string{"node1", "node2"} {
		f := &file{device: newDevice(c.Fabric), process: supervisor.Self(), descriptor: new(readiness)}
		if c.Do(func() { f.host, err = c.Directory.CM(name) }); err != nil {
			t.Fatal(err)
		}
		files = append(files, f)
	}
	return c, files
}

// play runs a script, closes both files, and returns how many commands failed. Responses
// are not written, because their addresses are the script's.
func play(t *testing.T, script []byte) (failed int) {
	c, files := openFiles(t)
	defer c.Close()
	for slot := range slices.Chunk(script, slotLen) {
		if handle := commands[uint32(slot[0]%32)]; handle != nil && len(slot) > 1 {
			f, in := files[slot[1]%2], slot[2:]
			r := request{in: in, room: 1024, option: in[max(len(in)-int(slot[1]/2), 0):], other: f}
			var err error
			if c.Do(func() { err = handle(f, &r) }); err != nil {
				t.Logf("command %d: %v", slot[0], err)
				failed++
			}
			c.RunUntil(c.Clock.Now()+clock.Millisecond, nil)
		}
	}
	for _, f := range files {
		if f.Close(); len(f.ids.free) != len(f.ids.slots) || len(f.groups.free) != len(f.groups.slots) || f.unread != 0 {
			t.Errorf("closing left identifiers, memberships or %d events", f.waiting)
		}
	}
	c.RunUntil(c.Clock.Now()+clock.Second, nil)
	return failed
}

func server() netip.Addr { return topology.Default().Hosts()[1].Address }

func TestTheFuzzersSeedConnects(t *testing.T) {
	if failed := play(t, conversation(cma.SpaceTCP, server())); failed != 0 {
		t.Errorf("%d commands failed", failed)
	}
}

func TestEachCommandAtEachStageLeavesNothing(t *testing.T) {
	for _, space := range []cma.Space{cma.SpaceTCP, cma.SpaceUDP} {
		script := conversation(space, server())
		for at := slotLen; at <= len(script); at += slotLen {
			for _, command := range slices.Sorted(maps.Keys(commands)) {
				play(t, slices.Concat(script[:at], step(command, 0, uint64(0)), step(command, 1, uint64(0)), script[at:]))
			}
		}
	}
}

func FuzzCommands(f *testing.F) {
	f.Add(conversation(cma.SpaceTCP, server()))
	f.Add(conversation(cma.SpaceUDP, server()))
	f.Fuzz(func(t *testing.T, script []byte) { play(t, script) })
}
