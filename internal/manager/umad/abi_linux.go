package umad

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/transport"
)

// registerAgent is IB_USER_MAD_REGISTER_AGENT2, which also selects the header with a P_Key index.
const registerAgent = 0xC0281B04

// A registration is struct ib_user_mad_reg_req2.
type registration struct {
	id, qpn        uint32
	class, version uint8
	_              uint16
	_              uint32
	methods        [2]uint64
	oui            uint32
	rmpp           uint8
	_              [3]byte
}

// register returns the id of a new agent.
func register(fd int, s *transport.Service) (uint32, error) {
	r := registration{class: uint8(s.Class), version: s.Class.Version(), oui: s.OUI}
	if !s.Class.IsSM() {
		r.qpn = uint32(wire.QP1)
	}
	if s.Class.HasRMPP() {
		r.rmpp = mad.RMPPVersion
	}
	for _, m := range s.Methods {
		r.methods[m/64] |= 1 << (m % 64)
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), registerAgent, uintptr(unsafe.Pointer(&r))); errno != 0 {
		return 0, errno
	}
	return r.id, nil
}

// A header is struct ib_user_mad_hdr. The byte arrays are big-endian.
type header struct {
	agent, status, timeout, retries, length uint32

	qpn, qkey                                [4]byte
	lid                                      [2]byte
	sl, pathBits                             uint8
	global, gidIndex, hopLimit, trafficClass uint8
	gid                                      wire.GID
	flowLabel                                [4]byte
	pkeyIndex                                uint16
	_                                        [6]byte
}

const headerSize = int(unsafe.Sizeof(header{}))

func headerOf(b []byte) *header { return (*header)(unsafe.Pointer(&b[:headerSize][0])) }

func (h *header) setAddress(a *transport.Address, class mad.Class) {
	binary.BigEndian.PutUint16(h.lid[:], uint16(a.LID))
	h.sl, h.pathBits, h.pkeyIndex = uint8(a.SL), a.PathBits, a.PKeyIndex
	if class.IsSM() {
		return
	}
	qkey := a.QKey
	if a.QPN <= wire.QP1 || qkey == 0 {
		qkey = wire.GSIQKey
	}
	binary.BigEndian.PutUint32(h.qpn[:], uint32(max(a.QPN, wire.QP1)))
	binary.BigEndian.PutUint32(h.qkey[:], qkey)
	if a.Global {
		h.global, h.gidIndex, h.hopLimit, h.trafficClass, h.gid = 1, a.SGIDIndex, a.HopLimit, a.TrafficClass, a.GID
		binary.BigEndian.PutUint32(h.flowLabel[:], a.FlowLabel)
	}
}

func (h *header) address() transport.Address {
	return transport.Address{
		LID: wire.LID(binary.BigEndian.Uint16(h.lid[:])), QPN: wire.QPN(binary.BigEndian.Uint32(h.qpn[:])),
		QKey: binary.BigEndian.Uint32(h.qkey[:]), PKeyIndex: h.pkeyIndex, SL: wire.SL(h.sl), PathBits: h.pathBits,
		Global: h.global != 0, SGIDIndex: h.gidIndex, HopLimit: h.hopLimit, TrafficClass: h.trafficClass,
		FlowLabel: binary.BigEndian.Uint32(h.flowLabel[:]), GID: h.gid,
	}
}
