//go:build linux

package profile

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/record"
)

func TestALongTimeBetweenStopsIsReported(t *testing.T) {
	for span, want := range map[time.Duration]bool{stopPeriod: false, longestSpan: false, longestSpan + 1: true} {
		for _, running := range []bool{false, true} {
			s := &stopSampler{done: make(chan struct{})}
			s.add(record.Sample{Span: span}, running)
			if kept, warning := len(s.Append(nil)) == 1, s.Close(); kept != running || strings.Contains(warning, missedSamples) != want {
				t.Errorf("%v, running %t: the sample is kept: %t, and the warning is %q", span, running, kept, warning)
			}
		}
	}
}

func TestAFullRingIsReportedThoughNoSampleFollows(t *testing.T) {
	const recordLen = 256
	for filled, want := range map[int]string{ringLen / 2: "", ringLen - recordLen: missedSamples} {
		mapping, err := unix.Mmap(-1, 0, os.Getpagesize()+ringLen, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			t.Fatal(err)
		}
		r := &ring{mapping, (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapping[0]))}
		for at := 0; at < filled; at += recordLen {
			binary.NativeEndian.PutUint16(mapping[os.Getpagesize()+at+6:], recordLen)
		}
		r.header.Data_head = uint64(filled)
		s := &perfSampler{rings: map[int]*ring{1: r}}
		if s.Append(nil); s.Close() != want {
			t.Errorf("with %d bytes in the ring, want the warning %q", filled, want)
		}
	}
}
