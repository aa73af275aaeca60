package wire

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"

	"golang.org/x/sys/cpu"
)

// One pass of carry-less multiplies serves both CRCs. It shortens a packet modulo the
// product of their polynomials, which keeps the remainder modulo each. Polynomials are
// reflected here: the least significant bit is the highest power.

// foldBlock is what one turn of the loop takes.
const foldBlock = 128

var (
	canFold     = cpu.X86.HasPCLMULQDQ && cpu.X86.HasAVX
	canFoldWide = cpu.X86.HasVPCLMULQDQ && cpu.X86.HasAVX2
)

// foldKeys has the factors that move the two halves of 16 bytes forward by 128, 64, 32 and 16 bytes.
type foldKeys [4][2]uint64

// fold128 and fold256 return 16 bytes that have the same remainders as b with seed added to
// its start. The length of b is a positive multiple of foldBlock.
//
//go:noescape
func fold128(keys *foldKeys, seed uint64, b []byte) (first, second uint64)

//go:noescape
func fold256(keys *foldKeys, seed uint64, b []byte) (first, second uint64)

type folder struct {
	keys foldKeys
	// steer[i][v] is a word with no remainder for the ICRC, and v in byte i of that for the VCRC.
	steer [2][256]uint64
}

var theFolder = sync.OnceValue(func() *folder {
	const icrcWhole, vcrcWhole, degree = crc32.IEEE<<1 | 1, vcrcPolynomial<<1 | 1, 48
	var product uint64
	for i := range bits.Len(vcrcWhole) {
		product ^= uint64(vcrcWhole) >> i & 1 * icrcWhole << i
	}
	// A product of two reflected words is one power too high.
	factor := func(power int) uint64 {
		r := uint64(1) << (degree - 1)
		for range power - 1 {
			r = r>>1 ^ product>>1*(r&1)
		}
		return r << (64 - degree)
	}
	f := new(folder)
	for i := range f.keys {
		distance := 8 * foldBlock >> i
		f.keys[i] = [2]uint64{factor(distance + 64), factor(distance)}
	}
	// The polynomials have no common factor, so these multiples of one have each remainder for the other.
	var multiple uint64
	for step := uint(1); step < 1<<16; step++ {
		multiple ^= icrcWhole << bits.TrailingZeros(step)
		if r := vcrcTables.ofWord(multiple); r>>8 == 0 {
			f.steer[0][r] = multiple
		} else if byte(r) == 0 {
			f.steer[1][r>>8] = multiple
		}
	}
	return f
})

// foldCRCs returns the CRCs that follow b, unless b is too short or the processor too old.
func foldCRCs(b []byte) (icrc uint32, vcrc uint16, folded bool) {
	if len(b) < 2*foldBlock || !canFold {
		return 0, 0, false
	}
	icrc, masked := startICRC(b)
	head := masked + (len(b)-masked)%foldBlock
	icrc, vcrc = icrcTables.update(icrc, b[masked:head]), vcrcTables.update(vcrcSeed, b[:head])

	// The seed carries both remainders of the head into the rest.
	f, miss := theFolder(), vcrcTables.ofWord(uint64(icrc)^uint64(vcrc))
	seed := uint64(icrc) ^ f.steer[0][byte(miss)] ^ f.steer[1][miss>>8]
	var first, second uint64
	if canFoldWide {
		first, second = fold256(&f.keys, seed, b[head:])
	} else {
		first, second = fold128(&f.keys, seed, b[head:])
	}
	icrc = ^icrcTables.ofWord(second ^ uint64(icrcTables.ofWord(first)))
	vcrc = vcrcTables.ofWord(second ^ uint64(vcrcTables.ofWord(first)))
	var sent [ICRCLen]byte
	binary.LittleEndian.PutUint32(sent[:], icrc)
	return icrc, ^vcrcTables.update(vcrc, sent[:]), true
}
