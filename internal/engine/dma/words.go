package dma

import "unsafe"

// WordLen is the size of the largest word that is copied whole.
const WordLen = 8

// OffsetInWord returns how far the segment starts from an 8-byte boundary of the processor's addresses.
func (s Segment) OffsetInWord() int {
	switch space := s.Space.(type) {
	case nil:
		return 0
	case *Bytes:
		return int((uint64(offsetInWord(space.Data)) + s.Addr - space.Base) % WordLen)
	default:
		return int(s.Addr % WordLen)
	}
}

func offsetInWord(b []byte) int {
	return int(uintptr(unsafe.Pointer(unsafe.SliceData(b))) % WordLen)
}

// appendAligned cuts local into slices that a Space copies without tearing a word, and adds
// them to a call's slices. The program's side of local starts offset bytes into a word.
//
// The kernel copies each slice with one "rep movsb". That moves blocks of many bytes, in any
// order, and may count the blocks from the start of the slice. So each slice is either one
// aligned unit of 1, 2 or 4 bytes, or a run of whole 8-byte words. If endsLast is set, the
// last word gets a slice of its own, which makes it visible after all the others.
func appendAligned(locals [][]byte, local []byte, offset int, endsLast bool) [][]byte {
	for len(local) > 0 {
		size := WordLen
		for size > len(local) || offset&(size-1) != 0 {
			size /= 2
		}
		if size == WordLen {
			size = len(local) &^ (WordLen - 1)
			if endsLast && size == len(local) && size > WordLen {
				size -= WordLen
			}
		}
		locals, local, offset = append(locals, local[:size]), local[size:], offset+size
	}
	return locals
}

// maxAlignedSlices is the most slices that appendAligned makes: 1, 2 and 4 bytes at each end, and the words.
const maxAlignedSlices = 7

// A bounceBuffer takes the reads whose destination is aligned differently from their source.
// A processor lines its blocks up with the destination, and so would tear the source's words.
type bounceBuffer struct {
	bytes  []byte
	copies []bouncedRead
}

type bouncedRead struct{ from, to []byte }

// standIn returns memory that starts offset bytes into a word, to be read into in place of local.
func (b *bounceBuffer) standIn(local []byte, offset int) []byte {
	if need := len(local) + 2*WordLen; cap(b.bytes)-len(b.bytes) < need {
		b.bytes = make([]byte, 0, 2*(len(b.bytes)+need))
	}
	start := len(b.bytes) + (offset-offsetInWord(b.bytes)-len(b.bytes))&(WordLen-1)
	b.bytes = b.bytes[:start+len(local)]
	b.copies = append(b.copies, bouncedRead{b.bytes[start:], local})
	return b.bytes[start:]
}

// deliver copies what has been read to where it belongs, and empties the buffer.
func (b *bounceBuffer) deliver() {
	for _, c := range b.copies {
		copy(c.to, c.from)
	}
	b.bytes, b.copies = b.bytes[:0], b.copies[:0]
}

// copyWhole is copy, for which the runtime moves a pair of bytes one at a time.
func copyWhole(dst, src []byte) int {
	if min(len(dst), len(src)) != 2 {
		return copy(dst, src)
	}
	*(*uint16)(unsafe.Pointer(&dst[0])) = *(*uint16)(unsafe.Pointer(&src[0]))
	return 2
}
