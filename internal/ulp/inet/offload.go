package inet

import (
	"bytes"

	"github.com/softib/softib/internal/ulp/netqp"
)

// What an adapter does for its driver, so that the kernel handles TCP in large pieces
// however small the link's packets are. A frame here is an IP packet after some bytes
// of link header, which may be none.

// Offsets in a TCP header, and its flags.
const (
	tcpSequence = 4
	tcpAck      = 8
	tcpLength   = 12
	tcpFlags    = 13
	tcpWindow   = 14
	// TCPChecksum is where the checksum is.
	TCPChecksum = 16
	tcpUrgent   = 18
	tcpLen      = 20

	flagFIN = 0x01
	flagPSH = 0x08
	flagACK = 0x10
	flagCWR = 0x80
)

// FinishChecksum completes the checksum at offset in data, which holds that of the pseudo-header.
func FinishChecksum(data []byte, offset int) {
	if offset+2 <= len(data) {
		sum := checksum(data)
		if sum == 0 {
			sum = 0xFFFF // to UDP, 0 means none
		}
		be.PutUint16(data[offset:], sum)
	}
}

func (ip IP) addresses() []byte {
	if ip.is4() {
		return ip[12:ipv4Len]
	}
	return ip[8:ipv6Len]
}

// tcpChecksum covers the pseudo-header for a segment of the given length, and then covered.
func (ip IP) tcpChecksum(length int, covered []byte) uint16 {
	return checksum(ip.addresses(), []byte{0, protoTCP, byte(length >> 8), byte(length)}, covered)
}

// setLength makes the header say that the packet is so long.
func (ip IP) setLength(total int) {
	if !ip.is4() {
		be.PutUint16(ip[4:], uint16(total-ipv6Len))
		return
	}
	be.PutUint16(ip[2:], uint16(total))
	be.PutUint16(ip[10:], 0)
	be.PutUint16(ip[10:], checksum(ip[:ip.headerLen()]))
}

// Segment cuts a frame, whose TCP header starts at transport, into frames of mss bytes of
// payload. It appends them to out, or nothing if the frame is not sound.
func Segment(out []*netqp.Packet, frame []byte, link, transport, mss int) []*netqp.Packet {
	if mss <= 0 || transport+tcpLen > len(frame) || link > transport {
		return out
	}
	whole, headers := ParseIP(frame[link:]), transport+int(frame[transport+tcpLength]>>4)*4
	if whole == nil || link+whole.headerLen() > transport || headers < transport+tcpLen || headers > len(frame) {
		return out
	}
	for i, done := 0, headers; done < len(frame); i++ {
		n := min(mss, len(frame)-done)
		p := netqp.NewPacket(headers + n)
		copy(p.Data[copy(p.Data, frame[:headers]):], frame[done:])
		ip, tcp := IP(p.Data[link:]), p.Data[transport:]
		if ip.is4() {
			be.PutUint16(ip[4:], be.Uint16(ip[4:])+uint16(i))
		}
		ip.setLength(len(ip))
		be.PutUint32(tcp[tcpSequence:], be.Uint32(tcp[tcpSequence:])+uint32(done-headers))
		if i > 0 {
			tcp[tcpFlags] &^= flagCWR
		}
		if done += n; done < len(frame) {
			tcp[tcpFlags] &^= flagFIN | flagPSH
		}
		be.PutUint16(tcp[TCPChecksum:], 0)
		be.PutUint16(tcp[TCPChecksum:], ip.tcpChecksum(len(tcp), tcp))
		out = append(out, p)
	}
	return out
}

// A Run is consecutive frames that stand for one. That is the first frame, followed by each
// other from Headers on. Its checksum is that of the pseudo-header.
type Run struct {
	Frames int
	IPv6   bool
	// Transport is where the TCP header starts, and MSS is the payload of each frame but the last.
	Transport, Headers, MSS int
}

// A segment is a view of a frame that holds plain TCP data.
type segment struct {
	link        []byte
	ip          IP
	tcp, header []byte
}

func (s segment) size() int { return len(s.tcp) - len(s.header) }

func parseSegment(frame []byte, link int) (s segment, ok bool) {
	if len(frame) < link {
		return s, false
	}
	s.link, s.ip = frame[:link], ParseIP(frame[link:])
	if s.ip == nil || link+len(s.ip) != len(frame) || s.ip.protocol() != protoTCP || len(s.ip.payload()) < tcpLen ||
		s.ip.is4() && (s.ip.headerLen() != ipv4Len || be.Uint16(s.ip[6:])&^dontFragment != 0) {
		return s, false
	}
	s.tcp = s.ip.payload()
	s.header = s.tcp[:min(int(s.tcp[tcpLength]>>4)*4, len(s.tcp))]
	return s, len(s.header) >= tcpLen && s.size() > 0 && s.tcp[tcpFlags]&^flagPSH == flagACK
}

func (s segment) intact() bool {
	return s.ip.tcpChecksum(len(s.tcp), s.tcp) == 0 && (!s.ip.is4() || checksum(s.ip[:ipv4Len]) == 0)
}

// like reports whether two segments differ only as neighbours in one stream do.
func (s segment) like(other segment) bool {
	same := func(a, b []byte, from, to int) bool { return bytes.Equal(a[from:to], b[from:to]) }
	if s.ip.is4() != other.ip.is4() || len(s.header) != len(other.header) || !bytes.Equal(s.link, other.link) {
		return false
	}
	network := s.ip.is4() && same(s.ip, other.ip, 0, 2) && same(s.ip, other.ip, 6, 10) ||
		!s.ip.is4() && same(s.ip, other.ip, 0, 4) && same(s.ip, other.ip, 6, 8)
	return network && bytes.Equal(s.ip.addresses(), other.ip.addresses()) &&
		same(s.tcp, other.tcp, 0, tcpSequence) && same(s.tcp, other.tcp, tcpAck, tcpFlags) &&
		same(s.tcp, other.tcp, tcpWindow, TCPChecksum) && same(s.tcp, other.tcp, tcpUrgent, len(s.header))
}

// Coalesce finds the run that starts frames. If that has more than one, it rewrites the first's headers.
func Coalesce(frames []*netqp.Packet, link int) Run {
	const longest, mostFrames = 1<<16 - 1, 64
	first, ok := parseSegment(frames[0].Data, link)
	n, total, last := 1, len(first.ip), first
	for ; ok && n < min(len(frames), mostFrames) && last.size() == first.size() && last.tcp[tcpFlags] == flagACK; n++ {
		next, plain := parseSegment(frames[n].Data, link)
		if !plain || next.size() > first.size() || total+next.size() > longest || !next.like(first) ||
			be.Uint32(next.tcp[tcpSequence:]) != be.Uint32(last.tcp[tcpSequence:])+uint32(last.size()) ||
			!next.intact() || n == 1 && !first.intact() {
			break
		}
		total, last = total+next.size(), next
	}
	if n == 1 {
		return Run{Frames: 1}
	}
	network := first.ip.headerLen()
	first.ip.setLength(total)
	first.tcp[tcpFlags] = last.tcp[tcpFlags]
	be.PutUint16(first.tcp[TCPChecksum:], ^first.ip.tcpChecksum(total-network, nil))
	return Run{n, !first.ip.is4(), link + network, link + network + len(first.header), first.size()}
}
