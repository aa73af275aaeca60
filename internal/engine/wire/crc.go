package wire

import (
	"encoding/binary"
	"hash/crc32"
)

// The lengths of the two CRCs. Both are sent least significant byte first.
const (
	ICRCLen = 4
	VCRCLen = 2
)

// vcrcPolynomial is 0x100B, reflected.
const vcrcPolynomial = 0xD008

const vcrcSeed = 0xFFFF

// crcTables[n][v] is the remainder of the byte v and n zeros.
type crcTables[T uint16 | uint32] [8][256]T

var (
	vcrcTables = newCRCTables[uint16](vcrcPolynomial)
	icrcTables = newCRCTables[uint32](crc32.IEEE)
)

func newCRCTables[T uint16 | uint32](polynomial T) *crcTables[T] {
	t := new(crcTables[T])
	for v := range 256 {
		crc := T(v)
		for n := range t {
			for range 8 {
				crc = crc>>1 ^ polynomial*(crc&1)
			}
			t[n][v] = crc
		}
	}
	return t
}

// update is for short runs. Unlike hash/crc32, it lets b stay on the stack.
func (t *crcTables[T]) update(crc T, b []byte) T {
	for ; len(b) >= len(t); b = b[len(t):] {
		crc = t.ofWord(binary.LittleEndian.Uint64(b) ^ uint64(crc))
	}
	for _, v := range b {
		crc = crc>>8 ^ t[0][byte(crc)^v]
	}
	return crc
}

func (t *crcTables[T]) ofWord(w uint64) T {
	return t[7][byte(w)] ^ t[6][byte(w>>8)] ^ t[5][byte(w>>16)] ^ t[4][byte(w>>24)] ^
		t[3][byte(w>>32)] ^ t[2][byte(w>>40)] ^ t[1][byte(w>>48)] ^ t[0][w>>56]
}

// vcrc first shortens a long packet to one block of 16 words with the same remainder. The
// polynomial P(x) = x^16 + x^12 + x^3 + x + 1 divides P(x^64), so a 64-bit word can be
// cancelled by adding it to the words 4, 13, 15 and 16 places after it.
func vcrc(b []byte) uint16 {
	const word, block = 8, 128
	if len(b) < 2*block {
		return ^vcrcTables.update(vcrcSeed, b)
	}
	le, odd := binary.LittleEndian, len(b)%block
	// s holds the last 16 words as they were cancelled.
	s := [block / word]uint64{0: uint64(vcrcTables.update(vcrcSeed, b[:odd]))}
	for b = b[odd:]; len(b) > block; b = b[block:] {
		w := (*[block]byte)(b)
		s[0] ^= le.Uint64(w[0:]) ^ s[1] ^ s[3] ^ s[12]
		s[1] ^= le.Uint64(w[8:]) ^ s[2] ^ s[4] ^ s[13]
		s[2] ^= le.Uint64(w[16:]) ^ s[3] ^ s[5] ^ s[14]
		s[3] ^= le.Uint64(w[24:]) ^ s[4] ^ s[6] ^ s[15]
		s[4] ^= le.Uint64(w[32:]) ^ s[5] ^ s[7] ^ s[0]
		s[5] ^= le.Uint64(w[40:]) ^ s[6] ^ s[8] ^ s[1]
		s[6] ^= le.Uint64(w[48:]) ^ s[7] ^ s[9] ^ s[2]
		s[7] ^= le.Uint64(w[56:]) ^ s[8] ^ s[10] ^ s[3]
		s[8] ^= le.Uint64(w[64:]) ^ s[9] ^ s[11] ^ s[4]
		s[9] ^= le.Uint64(w[72:]) ^ s[10] ^ s[12] ^ s[5]
		s[10] ^= le.Uint64(w[80:]) ^ s[11] ^ s[13] ^ s[6]
		s[11] ^= le.Uint64(w[88:]) ^ s[12] ^ s[14] ^ s[7]
		s[12] ^= le.Uint64(w[96:]) ^ s[13] ^ s[15] ^ s[8]
		s[13] ^= le.Uint64(w[104:]) ^ s[14] ^ s[0] ^ s[9]
		s[14] ^= le.Uint64(w[112:]) ^ s[15] ^ s[1] ^ s[10]
		s[15] ^= le.Uint64(w[120:]) ^ s[0] ^ s[2] ^ s[11]
	}
	var last [block]byte
	var cancelled [2 * len(s)]uint64
	copy(cancelled[:], s[:])
	for i := range s {
		le.PutUint64(last[word*i:], le.Uint64(b[word*i:])^cancelled[i]^cancelled[i+1]^cancelled[i+3]^cancelled[i+12])
	}
	return ^vcrcTables.update(0, last[:])
}

// icrc covers b, from the LRH through the padding.
func icrc(b []byte) uint32 {
	crc, n := startICRC(b)
	return crc32.Update(^crc, crc32.IEEETable, b[n:])
}

// startICRC returns the remainder of b's first n bytes, which reach through the BTH. The
// fields that may change on the way count as all ones.
func startICRC(b []byte) (crc uint32, n int) {
	var masked [LRHLen + GRHLen + BTHLen]byte
	copy(masked[:], b)
	bth := LRHLen
	masked[0] |= 0xF0 // VL
	if NextHeader(b[1]&3) == NextGRH {
		bth += GRHLen
		copy(masked[:], "\xff\xff\xff\xff\xff\xff\xff\xff")
		masked[LRHLen] |= 0x0F // traffic class, flow label
		copy(masked[LRHLen+1:], "\xff\xff\xff")
		masked[LRHLen+7] = 0xFF // hop limit
	}
	masked[bth+4] = 0xFF // congestion bits
	n = min(len(b), bth+BTHLen)
	return icrcTables.update(^uint32(0), masked[:n]), n
}

// appendCRCs ends the packet that starts at b[start] and is not raw.
func appendCRCs(b []byte, start int) []byte {
	invariant, variant, folded := foldCRCs(b[start:])
	if !folded {
		invariant = icrc(b[start:])
	}
	if b = binary.LittleEndian.AppendUint32(b, invariant); !folded {
		variant = vcrc(b[start:])
	}
	return binary.LittleEndian.AppendUint16(b, variant)
}

// CheckCRCs reports whether all the CRCs of a whole packet are right.
func CheckCRCs(packet []byte) bool {
	end := len(packet) - VCRCLen - ICRCLen
	if end < LRHLen || NextHeader(packet[1]&3) < NextBTH {
		return CheckVCRC(packet) && NextHeader(packet[1]&3) < NextBTH
	}
	if invariant, variant, folded := foldCRCs(packet[:end]); folded {
		return invariant == binary.LittleEndian.Uint32(packet[end:]) && variant == binary.LittleEndian.Uint16(packet[end+ICRCLen:])
	}
	return CheckVCRC(packet) && CheckICRC(packet)
}

// CheckVCRC reports whether a whole packet's variant CRC is right.
func CheckVCRC(packet []byte) bool {
	end := len(packet) - VCRCLen
	return end >= LRHLen && vcrc(packet[:end]) == binary.LittleEndian.Uint16(packet[end:])
}

// CheckICRC reports whether a whole packet's invariant CRC is right. Raw packets have none.
func CheckICRC(packet []byte) bool {
	end := len(packet) - VCRCLen - ICRCLen
	return end >= LRHLen && icrc(packet[:end]) == binary.LittleEndian.Uint32(packet[end:])
}

// SetVCRC recomputes a whole packet's variant CRC, as each hop does.
func SetVCRC(packet []byte) {
	end := len(packet) - VCRCLen
	binary.LittleEndian.PutUint16(packet[end:], vcrc(packet[:end]))
}
