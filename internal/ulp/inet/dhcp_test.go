package inet

import (
	"bytes"
	"testing"

	"github.com/softib/softib/internal/ulp/netqp"
)

// dhcpMessage returns one whose client takes its link for Ethernet.
func dhcpMessage(op byte, port uint16, options ...byte) IP {
	udp := make([]byte, udpHeader+dhcpOptions)
	be.PutUint16(udp[2:], port)
	m := udp[udpHeader:]
	m[dhcpOp], m[dhcpType], m[dhcpLen], m[dhcpID], m[dhcpHardware] = op, 1, 6, 99, 2
	be.PutUint32(m[dhcpOptions-4:], dhcpCookie)
	ip := append(append(IP{0x45, 9: protoUDP, 19: 0}, udp...), options...)
	ip.setLength(len(ip))
	ip.sealUDP()
	return ip
}

func TestDHCPKeepsOnlyAnIdentifierThatTellsClientsApart(t *testing.T) {
	client := DHCPClient{ID: []byte{255, 7}}
	ours := []byte{53, 1, 1, optionClientID, 2, 255, 7, optionEnd}
	for _, c := range []struct{ given, want []byte }{
		{[]byte{53, 1, 1, optionEnd}, ours},
		{[]byte{optionClientID, 7, 1, 0, 0, 0, 0, 0, 0, 53, 1, 1, optionEnd}, ours},
		{[]byte{optionClientID, 2, 0, 'a', optionEnd}, []byte{optionClientID, 2, 0, 'a', optionEnd}},
	} {
		m := IP(client.Out(netqp.PacketOf(dhcpMessage(dhcpRequest, dhcpServerPort, c.given...))).Data).dhcp(dhcpRequest, dhcpServerPort)
		if !bytes.HasPrefix(m[dhcpOptions:], c.want) || m[dhcpType] != 32 || m[dhcpLen] != 0 || m[dhcpHardware] != 0 || m[dhcpFlags] != dhcpBroadcast {
			t.Errorf("%v became %v ... %v", c.given, m[:dhcpName], m[dhcpOptions:])
		}
	}
}

func TestDHCPRenewsWithoutBroadcast(t *testing.T) {
	request := dhcpMessage(dhcpRequest, dhcpServerPort, optionEnd)
	m := request.dhcp(dhcpRequest, dhcpServerPort)
	m[dhcpOwn], m[dhcpFlags] = 10, dhcpBroadcast
	if m = IP(new(DHCPClient).Out(netqp.PacketOf(request)).Data).dhcp(dhcpRequest, dhcpServerPort); m[dhcpFlags] != 0 {
		t.Error("a client with an address asks for a broadcast")
	}
}
