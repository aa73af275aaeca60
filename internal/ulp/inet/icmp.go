package inet

import "github.com/softib/softib/internal/ulp/netqp"

const (
	maxHops     = 255
	defaultTTL  = 64
	icmpHeader  = 8
	quoteMost4  = 576 - ipv4Len - icmpHeader
	quoteMost6  = 1280 - ipv6Len - icmpHeader
	firstInfo6  = 128 // ICMPv6 types below it are errors
	unreachable = 3   // the ICMP type
)

// TooBig returns the ICMP error that tells ip's sender of an MTU, or nil if it may have none.
func TooBig(ip IP, mtu int) *netqp.Packet {
	const needsFragmentation, packetTooBig = 4, 2
	if ip.is4() {
		return icmpError(ip, unreachable, needsFragmentation, mtu)
	}
	return icmpError(ip, packetTooBig, 0, mtu)
}

// Unreachable returns the ICMP error that says ip's receiver does not answer, or nil.
func Unreachable(ip IP) *netqp.Packet {
	const host, unreachable6, address = 1, 1, 3
	if ip.is4() {
		return icmpError(ip, unreachable, host, 0)
	}
	return icmpError(ip, unreachable6, address, 0)
}

// icmpError answers in the receiver's name, since a link has no address of its own.
func icmpError(ip IP, kind, code byte, value int) *netqp.Packet {
	src, dst := ip.Source(), ip.Destination()
	if ip.isError() || dst.IsMulticast() || dst == Broadcast || src.IsUnspecified() || src.IsMulticast() {
		return nil
	}
	message := be.AppendUint32([]byte{kind, code, 0, 0}, uint32(value))
	if !ip.is4() {
		return netqp.PacketOf(control6(dst, src, append(message, ip[:min(len(ip), quoteMost6)]...)))
	}
	if be.Uint16(ip[6:])&offsetMask != 0 {
		return nil
	}
	return netqp.PacketOf(control4(protoICMP, defaultTTL, dst, src, nil, append(message, ip[:min(len(ip), quoteMost4)]...)))
}

func (ip IP) isError() bool {
	const echoReply, echoRequest = 0, 8
	message := ip.payload()
	if len(message) == 0 {
		return false
	}
	if ip.is4() {
		return ip.protocol() == protoICMP && message[0] != echoReply && message[0] != echoRequest
	}
	return ip.protocol() == protoICMPv6 && message[0] < firstInfo6
}
