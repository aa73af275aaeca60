//go:build linux

package profile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/record"
)

const (
	// perfPeriod is a thread's processor time between samples. Each costs it a timer interrupt.
	perfPeriod = 100 * time.Microsecond
	// ringLen holds a tenth of a second of samples. The rings count as locked memory.
	ringLen = 128 << 10
)

// generalRegisters is a mask of enum perf_event_x86_regs or perf_event_arm_regs.
var generalRegisters = map[string]uint64{"amd64": 0xff00ff, "arm64": 1<<32 - 1}[runtime.GOARCH]

// A perfSampler has the kernel sample each thread. Time in the kernel gives no samples, which leaves out the calls that softib serves.
type perfSampler struct {
	pid       int
	rings     map[int]*ring
	scannedAt time.Duration
	places    places
	// lost is set if a ring has overflowed, and refused if a thread could get none.
	lost    bool
	refused error
}

func startPerf(pid int) (*perfSampler, error) {
	s := &perfSampler{pid: pid, rings: map[int]*ring{}}
	if s.scan(); s.refused != nil {
		s.Close()
		return nil, s.refused
	}
	return s, nil
}

// scan gives each new thread a ring, and frees those of the threads that have ended.
func (s *perfSampler) scan() {
	threads := threadsOf(s.pid)
	for thread, r := range s.rings {
		if !threads[thread] && r.isEmpty() {
			r.close()
			delete(s.rings, thread)
		}
	}
	for thread := range threads {
		if s.rings[thread] != nil {
			continue
		}
		if r, err := openRing(thread); err == nil {
			s.rings[thread] = r
		} else if !errors.Is(err, unix.ESRCH) {
			s.refused = err
		}
	}
	s.scannedAt = record.Now()
}

// Append implements record.Sampler.
func (s *perfSampler) Append(samples []record.Sample) []record.Sample {
	for thread, r := range s.rings {
		// The kernel reports a loss only with the thread's next sample, which may never come.
		s.lost = s.lost || r.isFull()
		r.drain(func(kind uint32, body []byte) {
			// A sample has the instruction, the time, the registers' ABI, and the registers.
			if s.lost = s.lost || kind == unix.PERF_RECORD_LOST; kind == unix.PERF_RECORD_SAMPLE {
				pc, at := binary.NativeEndian.Uint64(body), time.Duration(binary.NativeEndian.Uint64(body[8:]))
				samples = append(samples, record.Sample{At: at, Span: perfPeriod, Thread: thread, Place: s.places.of(s.pid, pc), PC: pc, State: hashOf(body[24:])})
			}
		})
	}
	if record.Now()-s.scannedAt >= threadScan {
		s.scan()
	}
	return samples
}

// Close implements record.Sampler.
func (s *perfSampler) Close() string {
	for _, r := range s.rings {
		r.close()
	}
	switch {
	case s.refused != nil:
		return fmt.Sprintf("the compute of some threads is missing from the recording (%v); raise ulimit -l", s.refused)
	case s.lost:
		return missedSamples
	}
	return ""
}

// A ring is where the kernel puts one thread's samples.
type ring struct {
	mapping []byte
	header  *unix.PerfEventMmapPage
}

func openRing(thread int) (*ring, error) {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK, Sample: uint64(perfPeriod),
		Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_REGS_USER, Sample_regs_user: generalRegisters,
		Bits: unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitUseClockID, Clockid: unix.CLOCK_MONOTONIC,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, thread, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("perf_event_open: %w", err)
	}
	defer unix.Close(fd) // the mapping keeps the event
	mapping, err := unix.Mmap(fd, 0, os.Getpagesize()+ringLen, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("locking memory for samples: %w", err)
	}
	return &ring{mapping, (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapping[0]))}, nil
}

func (r *ring) isEmpty() bool { return atomic.LoadUint64(&r.header.Data_head) == r.header.Data_tail }

// isFull reports whether the next sample may have found no room.
func (r *ring) isFull() bool {
	const longestSample = 512
	return atomic.LoadUint64(&r.header.Data_head)-r.header.Data_tail > ringLen-longestSample
}

// drain gives use each record, without its header of a kind, some flags and a length.
func (r *ring) drain(use func(kind uint32, body []byte)) {
	data := r.mapping[os.Getpagesize():]
	head := atomic.LoadUint64(&r.header.Data_head)
	for tail := r.header.Data_tail; tail < head; {
		rest := data[tail%ringLen:]
		length := int(binary.NativeEndian.Uint16(rest[6:]))
		if length > len(rest) {
			rest = slices.Concat(rest, data[:length-len(rest)])
		}
		use(binary.NativeEndian.Uint32(rest), rest[8:length])
		tail += uint64(length)
	}
	atomic.StoreUint64(&r.header.Data_tail, head)
}

func (r *ring) close() { _ = unix.Munmap(r.mapping) } // it is mapped
