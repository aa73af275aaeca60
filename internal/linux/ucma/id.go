//go:build linux

package ucma

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/abi"
)

// The values of enum ibv_qp_type that rdma_cm can connect.
const (
	typeRC = 2 + iota
	typeUC
	typeUD
	typeXRCSend = 9
	typeXRCRecv = 10
)

// An endpoint is what the program knows as an rdma_cm_id.
type endpoint struct {
	id     *cma.ID
	file   *file
	handle uint32
	uid    uint64 // the program's name for it
	hidden bool   // a request that the program has not taken yet

	events     []*event
	reported   uint32 // the program waits to acknowledge as many before it frees its side
	backlog    int    // room for more requests
	groups     []*group
	ackTimeout *uint8
	// connected is where the program called rdma_connect, in a strict fabric.
	connected *finding.Stack
}

// adopt gives id a handle, or returns nil if there is none left.
func (f *file) adopt(id *cma.ID, uid uint64) *endpoint {
	e := &endpoint{id: id, file: f, uid: uid}
	var ok bool
	if e.handle, ok = f.ids.add(e, maxIDs); !ok {
		return nil
	}
	id.Handle, id.AnswerLate = e.onEvent, true
	return e
}

// with calls do with the file's endpoint that has a handle.
func (f *file) with(handle uint32, do func(*endpoint) error) error {
	switch e := f.ids.get(handle); {
	case e == nil || e.hidden:
		return unix.ENOENT
	case e.file != f:
		return unix.EINVAL
	default:
		return do(e)
	}
}

func (f *file) createID(r *request, cmd *abi.UcmaCreateID) error {
	space, kind := cma.Space(cmd.PS), cmd.QPType
	switch {
	case space == cma.SpaceTCP:
		kind = typeRC
	case space == cma.SpaceUDP || space == cma.SpaceIPoIB:
		kind = typeUD
	case space != cma.SpaceIB:
		return unix.EINVAL
	}
	handle := new(uint32)
	if err := respond(r, cmd.Response, handle); err != nil {
		return err
	}
	e := f.adopt(f.host.NewID(space, kind == typeUD, nil), cmd.UID)
	if e == nil {
		return unix.ENOMEM
	}
	switch kind {
	case typeUC:
		e.id.Transport = mad.TransportUC
	case typeXRCSend, typeXRCRecv:
		e.id.Transport = mad.TransportXRC
	}
	*handle = e.handle
	return nil
}

func (f *file) destroyID(r *request, cmd *abi.UcmaQuery) error {
	return f.with(cmd.ID, func(e *endpoint) error {
		err := respond(r, cmd.Response, &e.reported)
		if err == nil {
			e.destroy()
		}
		return err
	})
}

// destroy also rejects the requests that the program has not taken.
func (e *endpoint) destroy() {
	for len(e.events) > 0 {
		ev := e.events[0]
		ev.withdraw()
		if ev.request != nil && e.file.ids.get(ev.request.handle) == ev.request {
			ev.request.destroy()
		}
	}
	for len(e.groups) > 0 {
		e.groups[0].leave()
	}
	e.id.Close()
	e.file.ids.remove(e.handle)
}

// migrateID moves an endpoint, with its events, from another file to f.
func (f *file) migrateID(r *request, cmd *abi.UcmaQuery) error {
	if r.other.device != f.device {
		return unix.EINVAL
	}
	return r.other.with(cmd.ID, func(e *endpoint) error {
		if err := respond(r, cmd.Response, new(e.reported)); err != nil {
			return err
		}
		var moved []event
		for len(e.events) > 0 {
			moved = append(moved, *e.events[0])
			e.events[0].withdraw()
		}
		e.file = f
		for i := range moved {
			if child := moved[i].request; child != nil {
				child.file = f
			}
			e.post(&moved[i])
		}
		return nil
	})
}

func (f *file) setOption(r *request, cmd *abi.UcmaSetOption) error {
	return f.with(cmd.ID, func(e *endpoint) error {
		switch {
		case cmd.Level == abi.RDMA_OPTION_ID:
			return e.setOption(cmd.OptName, r.option)
		case cmd.Level == abi.RDMA_OPTION_IB && cmd.OptName == abi.RDMA_OPTION_IB_PATH:
			return e.setPath(r.option)
		}
		return unix.ENOSYS
	})
}

func (e *endpoint) setOption(name uint32, value []byte) error {
	const maxTimeout = 31
	isByte, isInt := len(value) == 1, len(value) == 4
	on := isInt && binary.NativeEndian.Uint32(value) != 0
	switch {
	case name == abi.RDMA_OPTION_ID_TOS && isByte:
		e.id.TOS = value[0]
	case name == abi.RDMA_OPTION_ID_REUSEADDR && isInt && (on && !e.id.IsListening() || e.id.IsIdle()):
		e.id.ReuseAddr = on
	case name == abi.RDMA_OPTION_ID_AFONLY && isInt && (e.id.IsIdle() || e.id.IsBound()):
		e.id.FamilyOnly = on
	case name == abi.RDMA_OPTION_ID_ACK_TIMEOUT && isByte && !e.id.Datagram && e.id.Transport != mad.TransportUC && value[0] <= maxTimeout:
		e.ackTimeout = &value[0]
	case name > abi.RDMA_OPTION_ID_ACK_TIMEOUT:
		return unix.ENOSYS
	default:
		return unix.EINVAL
	}
	return nil
}

const primaryPath = abi.IB_PATH_GMP | abi.IB_PATH_PRIMARY | abi.IB_PATH_BIDIRECTIONAL

// setPath takes the primary path from a list.
func (e *endpoint) setPath(list []byte) error {
	var data abi.IBPathRecData
	for size := len(abi.Bytes(&data)); len(list) >= size && len(list)%size == 0; list = list[size:] {
		if copy(abi.Bytes(&data), list); data.Flags == primaryPath {
			var record mad.PathRecord
			mad.Decode(data.PathRec[:], &record)
			return e.id.SetPath(ibcm.PathOf(&record))
		}
	}
	return unix.EINVAL
}
