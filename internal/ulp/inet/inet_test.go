package inet

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/netqp"
)

var here, there = netip.MustParseAddr("10.0.1.34"), netip.MustParseAddr("10.0.0.58")

func echo(size int, options []byte) IP {
	message := make([]byte, size)
	for i := range message {
		message[i] = byte(i * 7)
	}
	copy(message, []byte{8, 0, 0, 0})
	return control4(protoICMP, defaultTTL, here, there, options, message)
}

func TestChecksumOfARealHeader(t *testing.T) {
	header, _ := hex.DecodeString("4500005400004000400100000a0001220a00003a")
	if got := checksum(header); got != 0x254e {
		t.Errorf("got %#04x", got)
	}
}

func TestFragmentsAddUpToThePacket(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	recordRoute, routerAlert := []byte{7, 3, 4, 0x94, 4, 0, 0, 0}, []byte{1, 1, 1, 0x94, 4, 0, 0, 0}
	for range 200 {
		whole, mtu := echo(8+random.IntN(65000), recordRoute), 68+random.IntN(9000)
		var joined []byte
		last := false
		Fit(netqp.PacketOf(whole), mtu, func(p *netqp.Packet) {
			ip, options := ParseIP(p.Data), routerAlert
			if joined == nil {
				options = recordRoute
			}
			field := be.Uint16(ip[6:])
			if last || len(ip) > mtu || checksum(ip[:ip.headerLen()]) != 0 || int(field&offsetMask)*8 != len(joined) || !bytes.HasPrefix(ip[ipv4Len:], options) {
				t.Fatalf("MTU %d: after %d bytes came %x", mtu, len(joined), ip[:ip.headerLen()])
			}
			joined, last = append(joined, ip.payload()...), field&moreFragments == 0
		}, func(*netqp.Packet) { t.Fatal("refused") })
		if !last || !bytes.Equal(joined, whole.payload()) {
			t.Fatalf("MTU %d: %d bytes became %d", mtu, len(whole.payload()), len(joined))
		}
	}
}

func TestChecksumAgreesWithTheDefinition(t *testing.T) {
	data := bytes.Repeat([]byte{0xFF, 0xFE, 0xFF, 0xFF, 0x80}, 60)
	for n := range data {
		sum := 0
		for i, c := range data[:n] {
			sum += int(c) << (8 - 8*(i%2))
		}
		for sum > 0xFFFF {
			sum = sum>>16 + sum&0xFFFF
		}
		if got := checksum(data[:n/4*2], data[n/4*2:n]); got != ^uint16(sum) {
			t.Fatalf("%d bytes: got %#04x, want %#04x", n, got, ^uint16(sum))
		}
	}
}

// stream returns a TCP packet with 10,000 bytes of data, whose sequence numbers wrap.
func stream() IP {
	ip := echo(tcpLen+10000, nil)
	copy(ip.payload(), []byte{0, 1, 0, 2, 0xFF, 0xFF, 0xF0, 0, 0, 0, 0, 9, 0x50, flagACK | flagPSH, 1, 0, 0, 0, 0, 0})
	ip[9] = protoTCP
	ip.setLength(len(ip))
	be.PutUint16(ip.payload()[TCPChecksum:], ^ip.tcpChecksum(len(ip.payload()), nil))
	return ip
}

func TestCoalesceUndoesSegment(t *testing.T) {
	whole := stream()
	frames := Segment(nil, whole, 0, ipv4Len, 1400)
	run, joined := Coalesce(frames, 0), frames[0].Data
	for _, p := range frames[1:run.Frames] {
		joined = append(joined, p.Data[run.Headers:]...)
	}
	if run.Frames != 8 || run.MSS != 1400 || !bytes.Equal(joined, whole) {
		t.Errorf("%+v gave %x", run, joined[:40])
	}
	for name, spoil := range map[string]func([]*netqp.Packet){
		"damaged":   func(f []*netqp.Packet) { f[3].Data[100]++ },
		"reordered": func(f []*netqp.Packet) { f[3], f[4] = f[4], f[3] },
	} {
		frames := Segment(nil, whole, 0, ipv4Len, 1400)
		if spoil(frames); Coalesce(frames, 0).Frames != 3 {
			t.Errorf("a %s frame was joined", name)
		}
	}
}

func TestNoErrorAnswersAnError(t *testing.T) {
	first := IP(TooBig(echo(3000, nil), 2044).Data)
	if first.Destination() != here || be.Uint16(first.payload()[6:]) != 2044 || checksum(first.payload()) != 0 {
		t.Errorf("got %x", first[:40])
	}
	if Unreachable(first) != nil {
		t.Error("an error was answered")
	}
}

func TestSilentNeighbourIsGivenUpAndAStaleOneAskedAgain(t *testing.T) {
	var (
		c                      clock.Clock
		asked, sent, abandoned int
	)
	table := Neighbours[int]{
		Clock: &c, Solicit: func(_, _ netip.Addr) { asked++ },
		Transmit: func(int, *netqp.Packet) { sent++ }, Abandon: func(*netqp.Packet) { abandoned++ },
	}
	step := func(what string, want ...int) {
		t.Helper()
		if got := []int{asked, sent, abandoned}; !slices.Equal(got, want) {
			t.Fatalf("%s: asked, sent and abandoned %v, want %v", what, got, want)
		}
	}
	send := func() { table.Send(there, netqp.PacketOf(echo(8, nil))) }
	send()
	send()
	for c.FireNext(clock.Never - 1) {
		continue
	}
	step("silent", solicitations, 0, 2)
	send()
	table.Update(there, 1)
	send()
	step("answered", solicitations+1, 2, 2)
	c.Advance(c.Now() + 2*reachableTime)
	send()
	step("stale", solicitations+2, 3, 2)
}

func FuzzPackets(f *testing.F) {
	hardware, six := make([]byte, InfiniBand.Len), netip.MustParseAddr("fe80::1")
	f.Add([]byte(echo(100, []byte{7, 3, 4, 0})), 68)
	f.Add(InfiniBand.ARP(ARP{SenderHardware: hardware, Sender: here, Target: there}).Data, 0)
	f.Add(InfiniBand.Discovery(Discovery{Source: six, Destination: AllNodes, Target: six, Hardware: hardware}).Data, 50)
	f.Add([]byte(control4(protoIGMP, 1, here, AllHosts, nil, []byte{igmpReportV3, 0, 0, 0, 0, 0, 0, 1, 4, 0, 0, 0, 239, 1, 2, 3})), 0)
	f.Add([]byte(stream()), 3000)
	f.Add(MLDQuery(six, 1).Data, 0)
	f.Add([]byte(dhcpMessage(dhcpRequest, dhcpServerPort, optionClientID, 2, 1, 0, optionEnd)), 0)
	f.Fuzz(func(t *testing.T, b []byte, mtu int) {
		if a, ok := InfiniBand.ParseARP(b); ok && !bytes.HasPrefix(b, InfiniBand.ARP(a).Data) {
			t.Error("ARP changed on its way through")
		}
		ip := ParseIP(b)
		if ip == nil {
			return
		}
		InfiniBand.ParseDiscovery(ip)
		ip.Flow()
		for group := range ip.Memberships() {
			if !group.IsMulticast() {
				t.Errorf("%v is no group", group)
			}
		}
		check := func(p *netqp.Packet) {
			if p != nil && ParseIP(p.Data) == nil {
				t.Errorf("made %x", p.Data)
			}
		}
		check(Unreachable(ip))
		client := DHCPClient{ID: ClientID(1, 2)}
		check(client.Out(netqp.PacketOf(ip)))
		client.In(bytes.Clone(ip))
		if !ip.is4() {
			check(Ethernet.Retell(netqp.PacketOf(ip), hardware[:Ethernet.Len]))
		}
		frames := Segment(nil, ip, 0, ip.headerLen(), mtu)
		Coalesce(append(frames, netqp.PacketOf(ip)), 0)
		Fit(netqp.PacketOf(ip), mtu, check, check)
	})
}
