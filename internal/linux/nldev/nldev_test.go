//go:build linux

package nldev

import (
	"encoding/binary"
	"syscall"
	"testing"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
)

type unlocked struct{}

func (unlocked) Do(f func()) { f() }

// newHost has one adapter, on which process 7 has the domains in pds.
func newHost(pds *[]*adapter.PD) *Host {
	h := &Host{Fabric: unlocked{}}
	a := adapter.New(new(link.Env), &plan.Node{Kind: plan.Adapter, Device: "softib0", Ports: 1})
	h.Add(&Device{Adapter: a, MAD: make([]CharDevice, 1), SM: make([]CharDevice, 1)})
	h.Drivers = append(h.Drivers, func(_ *adapter.Adapter, all *Resources) {
		all.AddContext(Owner{7, h})
		for _, pd := range *pds {
			all.AddPD(Owner{7, h}, pd)
		}
	})
	return h
}

func message(command, flags uint16, list ...attribute) []byte {
	body, _ := attributes(list).marshal()
	header := unix.NlMsghdr{Len: uint32(unix.NLMSG_HDRLEN + len(body)), Type: abi.RDMA_NL_NLDEV<<10 | command, Flags: unix.NLM_F_REQUEST | flags}
	b, _ := binary.Append(nil, binary.NativeEndian, header)
	return append(b, body...)
}

func ask(t *testing.T, h *Host, request []byte) (all []syscall.NetlinkMessage) {
	for _, datagram := range h.Answer(request, 5) {
		messages, err := syscall.ParseNetlinkMessage(datagram)
		if err != nil || len(datagram) > maxDatagram {
			t.Fatalf("a datagram has %d bytes: %v", len(datagram), err)
		}
		all = append(all, messages...)
	}
	return all
}

// find returns the values at a path of nested attributes.
func find(data []byte, path ...uint16) (values [][]byte) {
	if len(path) == 0 {
		return [][]byte{data}
	}
	list, _ := netlink.UnmarshalAttributes(data)
	for _, a := range list {
		if a.Type == path[0] {
			values = append(values, find(a.Data, path[1:]...)...)
		}
	}
	return values
}

var firstDevice = attribute{abi.RDMA_NLDEV_ATTR_DEV_INDEX, uint32(0)}

func TestALongListComesWholeAndKeepsItsNumbers(t *testing.T) {
	var pds []*adapter.PD
	h := newHost(&pds)
	for range 500 {
		pd, _ := h.Devices[0].AllocPD()
		pds = append(pds, pd)
	}
	for _, first := range []uint32{0, 100} {
		pds = pds[len(pds)-int(500-first):]
		next := first
		messages := ask(t, h, message(abi.RDMA_NLDEV_CMD_RES_PD_GET, unix.NLM_F_DUMP, firstDevice))
		for _, m := range messages {
			for _, number := range find(m.Data, abi.RDMA_NLDEV_ATTR_RES_PD, abi.RDMA_NLDEV_ATTR_RES_PD_ENTRY, abi.RDMA_NLDEV_ATTR_RES_PDN) {
				if got := binary.NativeEndian.Uint32(number); got != next {
					t.Fatalf("domain %d has the number %d", next, got)
				}
				next++
			}
		}
		if last := messages[len(messages)-1].Header; next != 500 || last.Type != unix.NLMSG_DONE {
			t.Errorf("the list ends before domain %d, with %+v", next, last)
		}
	}
}

func TestBadRequestsGetAnErrno(t *testing.T) {
	for name, c := range map[string]struct {
		request []byte
		want    unix.Errno
	}{
		"no device":    {message(abi.RDMA_NLDEV_CMD_GET, 0), unix.EINVAL},
		"other device": {message(abi.RDMA_NLDEV_CMD_PORT_GET, unix.NLM_F_DUMP, attribute{abi.RDMA_NLDEV_ATTR_DEV_INDEX, uint32(1)}), unix.EINVAL},
		"other port":   {message(abi.RDMA_NLDEV_CMD_PORT_GET, 0, firstDevice, attribute{abi.RDMA_NLDEV_ATTR_PORT_INDEX, uint32(2)}), unix.EINVAL},
		"no such QP":   {message(abi.RDMA_NLDEV_CMD_RES_QP_GET, 0, firstDevice, attribute{abi.RDMA_NLDEV_ATTR_RES_LQPN, uint32(99)}), unix.ENOENT},
		"a change":     {message(abi.RDMA_NLDEV_CMD_SET, 0, firstDevice), unix.EPERM},
		"unknown":      {message(1000, 0), unix.EINVAL},
	} {
		got := ask(t, newHost(new([]*adapter.PD)), c.request)
		if len(got) != 1 || got[0].Header.Type != unix.NLMSG_ERROR || int32(binary.NativeEndian.Uint32(got[0].Data)) != -int32(c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for command := range uint16(30) {
		f.Add(message(command, unix.NLM_F_DUMP, firstDevice))
		f.Add(message(command, unix.NLM_F_ACK, firstDevice, attribute{abi.RDMA_NLDEV_ATTR_PORT_INDEX, uint32(1)}, attribute{abi.RDMA_NLDEV_ATTR_CHARDEV_TYPE, "umad"}))
	}
	h := newHost(new([]*adapter.PD))
	f.Fuzz(func(t *testing.T, request []byte) {
		for _, m := range ask(t, h, request) {
			if m.Header.Pid != 5 {
				t.Errorf("an answer is for port ID %d", m.Header.Pid)
			}
		}
	})
}
