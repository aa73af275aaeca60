package inet

import "github.com/softib/softib/internal/ulp/netqp"

const (
	udpHeader                  = 8
	dhcpServerPort, dhcpClient = 67, 68

	// Offsets in a DHCP message.
	dhcpOp, dhcpType, dhcpLen, dhcpID, dhcpFlags, dhcpOwn, dhcpRelay, dhcpHardware, dhcpName, dhcpOptions = 0, 1, 2, 4, 10, 12, 24, 28, 44, 240

	dhcpRequest, dhcpReply = 1, 2
	dhcpCookie             = 0x63825363
	dhcpBroadcast          = 0x80

	optionPad, optionClientID, optionEnd = 0, 61, 255
)

// A DHCPClient turns the DHCP of a client that takes its link for another kind into that of
// InfiniBand (RFC 4390), and the replies back.
type DHCPClient struct {
	// ID is sent for a client that has no identifier, or one made of a hardware address.
	ID []byte

	// asked is the fixed part of the last request, as the client wrote it.
	asked [dhcpName]byte
}

// ClientID returns an identifier as in RFC 4361, for one of a machine's interfaces.
func ClientID(guid uint64, which uint32) []byte {
	const withDUID, linkLayerDUID = 255, 3
	id := be.AppendUint16(be.AppendUint32([]byte{withDUID}, which), linkLayerDUID)
	return be.AppendUint64(be.AppendUint16(id, InfiniBand.Type), guid)
}

// dhcp returns the message in ip, if that is a whole one with the given op, and not a relay agent's.
func (ip IP) dhcp(op byte, port uint16) []byte {
	udp := ip.payload()
	if !ip.is4() || ip.protocol() != protoUDP || len(udp) < udpHeader+dhcpOptions || be.Uint16(udp[2:]) != port ||
		be.Uint16(ip[6:])&(moreFragments|offsetMask) != 0 || int(be.Uint16(udp[4:])) != len(udp) {
		return nil
	}
	m := udp[udpHeader:]
	if m[dhcpOp] != op || be.Uint32(m[dhcpOptions-4:]) != dhcpCookie || op == dhcpRequest && be.Uint32(m[dhcpRelay:]) != 0 {
		return nil
	}
	return m
}

// Out returns what to send in place of an IP packet that has no padding. It takes over p.
func (c *DHCPClient) Out(p *netqp.Packet) *netqp.Packet {
	const longest = 1500
	ip := IP(p.Data)
	m := ip.dhcp(dhcpRequest, dhcpServerPort)
	if m == nil || len(ip) > longest {
		return p
	}
	defer p.Free()
	copy(c.asked[:], m)
	m[dhcpType], m[dhcpLen] = byte(InfiniBand.Type), 0
	clear(m[dhcpHardware:dhcpName])
	// A server cannot reach a client that has no address but by broadcast.
	if m[dhcpFlags] &^= dhcpBroadcast; be.Uint32(m[dhcpOwn:]) == 0 {
		m[dhcpFlags] |= dhcpBroadcast
	}
	out := IP(c.appendOptions(append([]byte(nil), ip[:len(ip)-len(m)+dhcpOptions]...), m[dhcpOptions:]))
	out = append(out, make([]byte, max(len(ip)-len(out), 0))...)
	out.setLength(len(out))
	out.sealUDP()
	return netqp.PacketOf(out)
}

// appendOptions appends a client's options to b, with an identifier that tells it from others.
func (c *DHCPClient) appendOptions(b, options []byte) []byte {
	named := false
	for len(options) >= 2 && options[0] != optionEnd {
		n := 2 + int(options[1])
		if options[0] == optionPad {
			n = 1
		} else if n > len(options) {
			break
		}
		// An identifier of such a type is a hardware address, and that of our interfaces is zeros.
		isID := options[0] == optionClientID
		if !isID || n > 3 && !allZero(options[3:n]) {
			b, named = append(b, options[:n]...), named || isID
		}
		options = options[n:]
	}
	if !named {
		b = append(append(b, optionClientID, byte(len(c.ID))), c.ID...)
	}
	return append(b, optionEnd)
}

func allZero(b []byte) bool {
	for _, c := range b {
		if c != 0 {
			return false
		}
	}
	return true
}

// In changes ip, if it answers the last request, to name the client as that did.
func (c *DHCPClient) In(ip IP) {
	m := ip.dhcp(dhcpReply, dhcpClient)
	if m == nil || c.asked[dhcpOp] == 0 || be.Uint32(m[dhcpID:]) != be.Uint32(c.asked[dhcpID:]) {
		return
	}
	m[dhcpType], m[dhcpLen] = c.asked[dhcpType], c.asked[dhcpLen]
	copy(m[dhcpHardware:], c.asked[dhcpHardware:])
	ip.sealUDP()
}

// sealUDP sets the length and the checksum of the UDP datagram in an IPv4 packet.
func (ip IP) sealUDP() {
	udp := ip.payload()
	be.PutUint32(udp[4:], uint32(len(udp))<<16)
	sum := checksum(ip.addresses(), []byte{0, protoUDP}, udp[4:6], udp)
	if sum == 0 {
		sum = 0xFFFF
	}
	be.PutUint16(udp[6:], sum)
}
