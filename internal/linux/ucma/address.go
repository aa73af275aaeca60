//go:build linux

package ucma

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/abi"
)

func (f *file) bindIP(r *request, cmd *abi.UcmaBindIP) error { return f.bindTo(r, cmd.ID, cmd.Addr[:]) }

func (f *file) bind(r *request, cmd *abi.UcmaBind) error {
	return f.bindTo(r, cmd.ID, sized(cmd.Addr[:], cmd.AddrSize))
}

func (f *file) bindTo(r *request, handle uint32, sockaddr []byte) error {
	a := parseAddr(sockaddr)
	if !a.IP.IsValid() {
		return unix.EINVAL
	}
	return f.with(handle, func(e *endpoint) error {
		if err := f.checkPort(r, a); err != nil {
			return err
		}
		return e.id.Bind(a)
	})
}

func (f *file) resolveIP(r *request, cmd *abi.UcmaResolveIP) error {
	return f.resolve(r, cmd.ID, cmd.Src[:], cmd.Dst[:])
}

func (f *file) resolveAddr(r *request, cmd *abi.UcmaResolveAddr) error {
	return f.resolve(r, cmd.ID, sized(cmd.Src[:], cmd.SrcSize), sized(cmd.Dst[:], cmd.DstSize))
}

func (f *file) resolve(r *request, handle uint32, src, dst []byte) error {
	to := parseAddr(dst)
	if !to.IP.IsValid() {
		return unix.EINVAL
	}
	return f.with(handle, func(e *endpoint) error {
		from := parseAddr(src)
		if e.id.IsIdle() {
			if err := f.checkPort(r, from); err != nil {
				return err
			}
		}
		return e.id.ResolveAddr(from, to)
	})
}

func (f *file) resolveRoute(_ *request, cmd *abi.UcmaIDValue) error {
	return f.with(cmd.ID, func(e *endpoint) error { return e.id.ResolveRoute(time.Duration(cmd.Value) * time.Millisecond) })
}

// whereabouts returns the adapter and the port that id is tied to, or zeros.
func whereabouts(id *cma.ID) (nodeGUID [8]byte, port uint8) {
	if p := id.Route.Port; p != nil {
		binary.BigEndian.PutUint64(nodeGUID[:], uint64(p.NodeGUID()))
		port = uint8(p.Number)
	}
	return nodeGUID, port
}

func (f *file) queryRoute(r *request, cmd *abi.UcmaQuery) error {
	return f.with(cmd.ID, func(e *endpoint) error {
		var resp abi.UcmaQueryRouteResp
		resp.NodeGUID, resp.PortNum = whereabouts(e.id)
		putAddr(resp.Src[:], e.id.Src)
		putAddr(resp.Dst[:], e.id.Dst)
		resp.IBRoute[0], resp.NumPaths = userPath(&e.id.Route.Path), uint32(flag(e.id.HasRoute()))
		return respond(r, cmd.Response, &resp)
	})
}

func userPath(p *ibcm.Path) abi.IBUserPathRec {
	const exactly = uint8(mad.SelectExactly)
	u := abi.IBUserPathRec{
		DGID: p.DGID, SGID: p.SGID, Reversible: 1, NumbPath: 1, MTU: uint32(p.MTU), Rate: p.Rate, PacketLifeTime: p.PacketLife,
		HopLimit: p.HopLimit, TrafficClass: p.TrafficClass, SL: uint8(p.SL),
		MTUSelector: exactly, RateSelector: exactly, PacketLifeTimeSelector: exactly,
	}
	binary.BigEndian.PutUint16(u.DLID[:], uint16(p.DLID))
	binary.BigEndian.PutUint16(u.SLID[:], uint16(p.SLID))
	binary.BigEndian.PutUint16(u.PKey[:], uint16(p.PKey))
	binary.BigEndian.PutUint32(u.FlowLabel[:], p.FlowLabel)
	return u
}

func (f *file) query(r *request, cmd *abi.UcmaQuery) error {
	return f.with(cmd.ID, func(e *endpoint) error {
		id := e.id
		src, dst := id.Src, id.Dst
		switch cmd.Option {
		case abi.RDMA_USER_CM_QUERY_PATH:
			var resp abi.UcmaQueryPathResp
			if id.HasRoute() {
				resp.NumPaths, resp.Path.Flags = 1, primaryPath
				mad.Encode(resp.Path.PathRec[:], new(id.Route.Record()))
			}
			return respond(r, cmd.Response, &resp)
		case abi.RDMA_USER_CM_QUERY_GID:
			src, dst = id.NativeAddrs()
		case abi.RDMA_USER_CM_QUERY_ADDR:
		default:
			return unix.ENOSYS
		}
		var resp abi.UcmaQueryAddrResp
		resp.NodeGUID, resp.PortNum = whereabouts(id)
		binary.BigEndian.PutUint16(resp.PKey[:], uint16(id.Route.PKey))
		resp.SrcSize, resp.DstSize = putAddr(resp.Src[:], src), putAddr(resp.Dst[:], dst)
		return respond(r, cmd.Response, &resp)
	})
}
