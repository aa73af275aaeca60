//go:build linux

package rxe

import (
	"math"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

const (
	// pageEntries is how many doorbells of each page we map, and turnAt after how many we turn to the other page.
	pageEntries, turnAt = 4096, 1024
	// The pages are far beyond the rings, and far apart, so that doorbells which overflow one harm nothing.
	logStart, pageDistance = 2 * maxArena, maxArena

	// unwritten is no doorbell's handle and count, for the count is always 0.
	unwritten = math.MaxUint64
	// unknownQP stands for doorbells that could not be read. Any QP may have requests.
	unknownQP = math.MaxUint32
)

// A doorbellLog is where doorbells land when they bypass the trap: each write appends one to the
// device's file. It has two pages. While the program fills one, we finish and wipe the other.
type doorbellLog struct {
	fd    int
	pages [2][]byte
	// seek moves the file's offset.
	seek       func(offset int64)
	page, read int
	// next is the word that the next doorbell changes. It is read without the lock.
	next atomic.Pointer[atomic.Uint64]
}

func (l *doorbellLog) open(fd int) (err error) {
	l.fd = fd
	for page := range l.pages {
		if l.pages[page], err = unix.Mmap(fd, pageOffset(page), pageEntries*doorbellSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
			l.close()
			return err
		}
		l.wipe(page, pageEntries)
	}
	l.next.Store(l.entry(0, 0))
	return nil
}

func (l *doorbellLog) close() {
	for page, memory := range l.pages {
		if l.pages[page] = nil; memory != nil {
			_ = unix.Munmap(memory) // it is a whole mapping
		}
	}
}

func pageOffset(page int) int64 { return logStart + int64(page)*pageDistance }

// entry returns the word of a doorbell that has the QP's handle in its low half, and the count in its high half.
func (l *doorbellLog) entry(page, i int) *atomic.Uint64 {
	return uverbs.View[atomic.Uint64](l.pages[page][i*doorbellSize+int(unsafe.Offsetof(abi.UverbsPostSend{}.QPHandle)):])
}

func (l *doorbellLog) wipe(page, entries int) {
	for i := range entries {
		*(*uint64)(unsafe.Pointer(l.entry(page, i))) = unwritten // the seek that comes before its next use orders this
	}
}

// hasMore needs no lock.
func (l *doorbellLog) hasMore() bool { return l.next.Load().Load() != unwritten }

// drain calls rung with the handle in each new doorbell, but once for a run that names one QP.
// It returns how many doorbells were waiting when it began.
func (l *doorbellLog) drain(rung func(handle uint32)) (taken int) {
	before := l.read
	l.drainPage(rung)
	taken = l.read - before
	if l.read >= turnAt {
		l.seek(pageOffset(1 - l.page))
		l.drainPage(rung)
		if l.read == pageEntries {
			const mapped = int64(pageEntries * doorbellSize)
			_ = unix.Fallocate(l.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, pageOffset(l.page)+mapped, pageDistance-mapped) // only an economy
			rung(unknownQP)
		}
		l.wipe(l.page, l.read)
		l.page, l.read = 1-l.page, 0
	}
	l.next.Store(l.entry(l.page, l.read))
	return taken
}

// drainPage reports a run after it has read the last doorbell of it, so that the ring has the requests of them all.
func (l *doorbellLog) drainPage(rung func(handle uint32)) {
	for l.read < pageEntries {
		word := l.entry(l.page, l.read).Load()
		if word == unwritten {
			return
		}
		for l.read++; l.read < pageEntries && l.entry(l.page, l.read).Load() == word; {
			l.read++
		}
		rung(uint32(min(word, unknownQP)))
	}
}
