//go:build linux

package ucma

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/linux/abi"
)

// A group is an endpoint's membership of a multicast group.
type group struct {
	owner      *endpoint
	handle     uint32
	uid        uint64
	membership *ibcm.Membership
	lid        wire.LID // that the program was told
	reported   uint32
}

func (f *file) joinIP(r *request, cmd *abi.UcmaJoinIPMcast) error {
	long := abi.UcmaJoinMcast{Response: cmd.Response, UID: cmd.UID, ID: cmd.ID}
	long.AddrSize = uint16(copy(long.Addr[:], cmd.Addr[:]))
	return f.join(r, &long)
}

func (f *file) join(r *request, cmd *abi.UcmaJoinMcast) error {
	addr, state := parseAddr(sized(cmd.Addr[:], cmd.AddrSize)), mad.JoinFull
	if !addr.IP.IsValid() || cmd.JoinFlags > abi.RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER {
		return unix.EINVAL
	}
	if cmd.JoinFlags == abi.RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER {
		state = mad.JoinSendOnlyFull
	}
	return f.with(cmd.ID, func(e *endpoint) (err error) {
		g := &group{owner: e, uid: cmd.UID}
		if err := respond(r, cmd.Response, &g.handle); err != nil {
			return err
		}
		var ok bool
		if g.handle, ok = f.groups.add(g, maxMemberships); !ok {
			return unix.ENOMEM
		}
		if g.membership, err = e.id.Join(addr, state, g.onJoin); err != nil {
			f.groups.remove(g.handle)
			return err
		}
		e.groups = append(e.groups, g)
		return nil
	})
}

// onJoin tells the program of the first outcome. Later joins are silent while they keep the
// group's LID; otherwise the program's queue pair is attached to the wrong one, and it must join again.
func (g *group) onJoin(m *ibcm.Membership, err error) {
	if g.lid != 0 && err == nil {
		if g.lid == m.Route.DLID {
			return
		}
		err = unix.ENETRESET
	}
	ev := &event{group: g, UcmaEventResp: abi.UcmaEventResp{UID: g.uid, ID: g.handle, Event: abi.RDMA_CM_EVENT_MULTICAST_JOIN}}
	if err != nil {
		ev.Event, ev.Status = abi.RDMA_CM_EVENT_MULTICAST_ERROR, status(err)
		m.Leave()
	} else {
		g.lid = m.Route.DLID
		copy(ev.Param[:], abi.Bytes(&abi.UcmaUDParam{QPNum: uint32(wire.MulticastQPN), QKey: m.QKey, AHAttr: ahAttr(&m.Route)}))
	}
	g.owner.post(ev)
}

func (f *file) leave(r *request, cmd *abi.UcmaQuery) error {
	g := f.groups.get(cmd.ID)
	if g == nil {
		return unix.ENOENT
	}
	if g.owner.file != f {
		return unix.EINVAL
	}
	err := respond(r, cmd.Response, &g.reported)
	if err == nil {
		g.leave()
	}
	return err
}

func (g *group) leave() {
	e := g.owner
	for _, ev := range slices.Clone(e.events) {
		if ev.group == g {
			ev.withdraw()
		}
	}
	g.membership.Leave()
	e.groups = slices.DeleteFunc(e.groups, func(other *group) bool { return other == g })
	e.file.groups.remove(g.handle)
}
