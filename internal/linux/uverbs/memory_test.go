//go:build linux

package uverbs

import (
	"errors"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/linux/supervisor"
)

func addressOf(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

func mapped(t testing.TB, size int) []byte {
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	must(t, err)
	t.Cleanup(func() { _ = unix.Munmap(mem) })
	return mem
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyMappedMemoryCanBeRegistered(t *testing.T) {
	page := os.Getpagesize()
	mem := mapped(t, 3*page)
	must(t, unix.Mprotect(mem[page:2*page], unix.PROT_READ))
	must(t, unix.Mprotect(mem[2*page:], unix.PROT_NONE))
	for _, c := range []struct {
		start  uint64
		length int
		write  bool
		want   error
	}{
		{addressOf(mem), page, true, nil},
		{addressOf(mem), page + 1, true, unix.EFAULT},
		{addressOf(mem), 2 * page, false, nil},
		{addressOf(mem), 2*page + 1, false, unix.EFAULT},
		{0, 1, false, unix.EFAULT},
		{1 << 62, 1, false, unix.EFAULT},
	} {
		if err := checkPinnable(supervisor.Self(), os.Getpid(), dma.Range{Addr: c.start, Len: uint64(c.length)}, c.write); !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
