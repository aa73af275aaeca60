package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/gopacket/gopacket/pcapgo"
)

// realACK came from a real adapter.
var realACK, _ = hex.DecodeString("00020004000700011140ffff0087040800d40a551f000001a80355503081")

func TestARealACK(t *testing.T) {
	var h Header
	payload, err := h.ParsePacket(realACK)
	want := Header{
		LRH:      LRH{DLID: 4, SLID: 1, Next: NextBTH},
		BTH:      BTH{Opcode: RC | Acknowledge, MigReq: true, PKey: DefaultPKey, DestQP: 0x870408, PSN: 0xd40a55},
		Extended: Extended{Syndrome: ACKNoCredits, MSN: 1},
	}
	if err != nil || len(payload) != 0 || h != want {
		t.Fatalf("got %+v and %d bytes (%v), want %+v", h, len(payload), err, want)
	}
	if got := want.AppendPacket(nil, nil); !bytes.Equal(got, realACK) {
		t.Errorf("wrote %x, want %x", got, realACK)
	}
}

// capturedPackets returns the InfiniBand packets of a pcap file of ERF records.
func capturedPackets(t *testing.T, name string) (packets [][]byte) {
	dir := os.Getenv("SOFTIB_TESTDATA")
	if dir == "" && os.Getenv("CI") == "" {
		t.Skip("SOFTIB_TESTDATA is not set")
	}
	file, err := os.ReadFile(filepath.Join(dir, "captures", name))
	if err != nil {
		t.Fatal(err)
	}
	r, err := pcapgo.NewReader(bytes.NewReader(file))
	for err == nil {
		var record []byte
		if record, _, err = r.ReadPacketData(); err == nil {
			packets = append(packets, record[16:][:binary.BigEndian.Uint16(record[14:])])
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return packets
}

func TestRealCapturesDecodeAndEncode(t *testing.T) {
	for name, count := range map[string]int{"infiniband.pcap": 43, "ibdump-rdma-write.pcap": 77} {
		packets := capturedPackets(t, name)
		if len(packets) != count {
			t.Errorf("%s has %d packets, want %d", name, len(packets), count)
		}
		for i, packet := range packets {
			var h Header
			payload, err := h.ParsePacket(packet)
			if err != nil || !CheckICRC(packet) || !CheckVCRC(packet) {
				t.Errorf("%s packet %d: %v, ICRC %v, VCRC %v", name, i+1, err, CheckICRC(packet), CheckVCRC(packet))
			} else if got := h.AppendPacket(nil, payload); !bytes.Equal(got, packet) {
				t.Errorf("%s packet %d:\n got %x\nwant %x", name, i+1, got, packet)
			}
		}
	}
}

// samplePackets has a packet of each opcode, with and without a GRH, and both raw kinds.
func samplePackets() (packets [][]byte) {
	h := Header{
		LRH: LRH{DLID: 0x102, SLID: 0x304, VL: 5, SL: 6},
		GRH: GRH{SGID: MakeGID(DefaultPrefix, 1), DGID: MakeGID(2, 3), FlowLabel: 0x12345, TrafficClass: 0x67, HopLimit: 8},
		BTH: BTH{DestQP: 0xabcdef, PSN: 0x123456, PKey: 0x8001, Solicited: true, AckReq: true, FECN: true},
		Extended: Extended{
			VA: 1 << 60, RKey: 2, DMALen: 3, SwapAdd: 4 << 40, Compare: 5, Original: 6, Imm: 7, QKey: 8,
			SrcQP: 9, EEC: 10, SRQ: 12, MSN: 11, Syndrome: NAKRemoteAccess, Selectivity: 1, Placement: 2,
		},
		Ethertype: 0x800,
	}
	for op := range 256 {
		for h.Next = NextRaw; h.Next <= NextGRH; h.Next++ {
			if h.Opcode = Opcode(op); h.Opcode.Valid() && (!h.IsRaw() || op == 0) {
				packets = append(packets, h.AppendPacket(nil, []byte("payload")[:op%8]))
			}
		}
	}
	return packets
}

func TestEveryOpcodeSurvivesARoundTrip(t *testing.T) {
	for _, packet := range samplePackets() {
		var h Header
		payload, err := h.ParsePacket(packet)
		if again := h.AppendPacket(nil, payload); err != nil || !bytes.Equal(again, packet) {
			t.Errorf("%v: %v\n got %x\nwant %x", h.Opcode, err, again, packet)
		}
		for n := range packet {
			if _, err := h.ParsePacket(packet[:n]); err == nil {
				t.Errorf("the first %d bytes of %x parse", n, packet)
			}
		}
	}
}

func TestHeaderLengths(t *testing.T) {
	for op, extended := range map[Opcode]int{
		RC | SendOnly: 0, RC | SendOnlyImm: 4, RC | SendLastInvalidate: 4, RC | WriteFirst: 16, UC | WriteOnlyImm: 20,
		RC | ReadRequest: 16, RC | ReadResponseMiddle: 0, RC | ReadResponseLast: 4, RC | CompareSwap: 28,
		RC | AtomicAcknowledge: 12, RC | Flush: 20, UD | SendOnly: 8, RD | WriteOnly: 28, RD | Acknowledge: 8, CNP: 16,
		XRC | SendMiddle: 4, XRC | WriteOnlyImm: 24, XRC | FetchAdd: 32, XRC | Acknowledge: 4, XRC | ReadResponseMiddle: 0,
	} {
		h := Header{LRH: LRH{Next: NextBTH}}
		if got := h.Overhead(op) - LRHLen - BTHLen - ICRCLen; got != extended {
			t.Errorf("%v has %d bytes of extended headers, want %d", op, got, extended)
		}
	}
	for _, op := range []Opcode{UC | ReadRequest, UD | WriteOnly, RC | Resync, XRC | Resync, XRC | 0x18, 0xff} {
		if op.Valid() {
			t.Errorf("opcode %#x is valid", uint8(op))
		}
	}
}

// The VCRC catches every flipped bit, and the ICRC all but those that may change on the way.
func TestWhatTheCRCsCover(t *testing.T) {
	variant := map[NextHeader][]byte{
		NextBTH: {0: 0xf0, 12: 0xff},
		NextGRH: {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x0f, 0xff, 0xff, 0xff, 15: 0xff, 52: 0xff},
	}
	for next, mask := range variant {
		h := Header{LRH: LRH{Next: next}, BTH: BTH{Opcode: RC | WriteOnly}}
		packet := h.AppendPacket(nil, []byte("payload"))
		for bit := range 8 * (len(packet) - VCRCLen) {
			at, flip := bit/8, byte(1)<<(bit%8)
			flipped := bytes.Clone(packet)
			flipped[at] ^= flip
			if CheckVCRC(flipped) {
				t.Errorf("the VCRC misses bit %d", bit)
			}
			if SetVCRC(flipped); !CheckVCRC(flipped) {
				t.Errorf("SetVCRC does not mend bit %d", bit)
			}
			changesKind := at == 1 && flip < 4
			if want := at < len(mask) && mask[at]&flip != 0 && !changesKind; CheckICRC(flipped) != want {
				t.Errorf("next header %d: with bit %d flipped, CheckICRC is %v", next, bit, !want)
			}
		}
	}
}

func FuzzParsePacket(f *testing.F) {
	f.Add(realACK)
	for _, packet := range samplePackets() {
		f.Add(packet)
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		CheckICRC(packet)
		CheckVCRC(packet)
		var first, second Header
		payload, err := first.ParsePacket(packet)
		if err != nil {
			return
		}
		written := first.AppendPacket(nil, payload)
		again, err := second.ParsePacket(written)
		if err != nil || first != second || !bytes.Equal(payload, again) || !CheckVCRC(written) || !first.IsRaw() && !CheckICRC(written) {
			t.Fatalf("%x was written back as %x (%v)", packet, written, err)
		}
	})
}
