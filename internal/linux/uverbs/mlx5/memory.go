//go:build linux

package mlx5

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"

	"github.com/softib/softib/internal/linux/supervisor"
)

var be = binary.BigEndian

// A buffer is a program's memory that holds one ring, or the two of a QP.
type buffer struct {
	process *supervisor.Process
	addr    uint64
	// shared is our own mapping of it, or nil if it is private.
	shared []byte
}

// from returns the part of b that starts at an offset.
func (b buffer) from(offset int) buffer {
	if b.addr += uint64(offset); b.shared != nil {
		b.shared = b.shared[offset:]
	}
	return b
}

// read copies from an offset. It fails if the program has ended, or has unmapped a private buffer.
func (b *buffer) read(dst []byte, offset int) bool {
	if b.shared == nil {
		return b.process.Read(dst, b.addr+uint64(offset)) == nil
	}
	copy(dst, b.shared[offset:])
	return true
}

// publish copies an entry to an offset, so that its last four bytes, which the program polls, show last.
func (b *buffer) publish(entry []byte, offset int) {
	body := len(entry) - 4
	if b.shared == nil {
		_ = b.process.WriteInOrder(entry[:body], entry[body:], b.addr+uint64(offset)) // if it fails, nobody is left to read the entry
		return
	}
	copy(b.shared[offset:], entry[:body])
	atomic.StoreUint32((*uint32)(unsafe.Pointer(&b.shared[offset+body])), binary.NativeEndian.Uint32(entry[body:]))
}

// wordAt returns the 8 bytes at an aligned offset of shared memory, for atomic use.
func wordAt(shared []byte, offset int) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&shared[offset : offset+8][0]))
}

// bigEndian turns a word that was loaded from memory into the number that it stands for.
func bigEndian(word uint64) uint64 {
	var b [8]byte
	binary.NativeEndian.PutUint64(b[:], word)
	return be.Uint64(b[:])
}

// A record is one 4-byte counter of a doorbell record.
type record struct {
	process *supervisor.Process
	addr    uint64
}

// recordAt returns counter 0 or 1 of the doorbell record at addr.
func recordAt(p *supervisor.Process, addr uint64, counter int) record {
	return record{p, addr + 4*uint64(counter)}
}

func (r record) load() (value uint32, ok bool) {
	var b [4]byte
	ok = r.process.Read(b[:], r.addr) == nil
	return be.Uint32(b[:]), ok
}

func (r record) store(value uint32) error {
	var b [4]byte
	be.PutUint32(b[:], value)
	return r.process.Write(b[:], r.addr)
}

// A recordReader reads many records with few system calls. The provider keeps 64 in a page, so
// it reads whole pages, and remembers the last one.
type recordReader struct {
	process *supervisor.Process
	addr    uint64
	page    [4096]byte
}

// forget makes the next load read afresh.
func (p *recordReader) forget() { p.process = nil }

func (p *recordReader) load(r record) (value uint32, ok bool) {
	offset := r.addr % uint64(len(p.page))
	if start := r.addr - offset; p.process != r.process || p.addr != start {
		if p.process, p.addr = r.process, start; r.process.Read(p.page[:], start) != nil {
			p.forget()
			return 0, false
		}
	}
	return be.Uint32(p.page[offset:]), true
}
