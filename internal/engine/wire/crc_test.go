package wire

import (
	"math/rand/v2"
	"testing"
)

func TestTheFoldedVCRCIsTheBitwiseOne(t *testing.T) {
	data := make([]byte, MaxPacketLen+16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	crc := uint16(vcrcSeed)
	for n, v := range data {
		if got := vcrc(data[:n]); got != ^crc {
			t.Fatalf("%d bytes give %#x, want %#x", n, got, ^crc)
		}
		crc ^= uint16(v)
		for range 8 {
			crc = crc>>1 ^ vcrcPolynomial*(crc&1)
		}
	}
}

func BenchmarkAppendPacket(b *testing.B) {
	h := Header{LRH: LRH{Next: NextBTH}, BTH: BTH{Opcode: RC | WriteMiddle}}
	packet, payload := make([]byte, 0, MaxPacketLen), make([]byte, MTU4096.Bytes())
	b.SetBytes(int64(len(payload)))
	for b.Loop() {
		h.AppendPacket(packet, payload)
	}
}

func TestBothCRCsAtOnceAreThoseOfEachAlone(t *testing.T) {
	data := make([]byte, MTU4096.Bytes())
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	for _, next := range []NextHeader{NextBTH, NextGRH, NextRaw} {
		h := Header{LRH: LRH{Next: next, VL: 3}, BTH: BTH{Opcode: RC | WriteFirst}}
		for n := 0; n <= len(data); n += 4 {
			h.PSN = PSN(n)
			packet := h.AppendPacket([]byte("before"), data[:n])[len("before"):]
			if !CheckCRCs(packet) || !CheckVCRC(packet) || !h.IsRaw() && !CheckICRC(packet) {
				t.Fatalf("%d bytes after header %d: a CRC is wrong", n, next)
			}
			packet[len(packet)-1] ^= 1
			if CheckCRCs(packet) {
				t.Fatalf("%d bytes after header %d: a bad VCRC passes", n, next)
			}
			packet[len(packet)-3-n/2] ^= 1
			if SetVCRC(packet); CheckCRCs(packet) != h.IsRaw() {
				t.Fatalf("%d bytes after header %d: damage that only the ICRC shows is misjudged", n, next)
			}
		}
	}
}
