//go:build linux

package memmap

import (
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
)

func TestTheTextAndAQueryAgree(t *testing.T) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	defer self.Close()
	mem, err := unix.Mmap(int(self.Fd()), int64(pageSize), int(pageSize), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Munmap(mem) //nolint:errcheck // it is mapped
	text, _ := os.ReadFile("/proc/self/maps")
	addr := uint64(uintptr(unsafe.Pointer(&mem[0])))
	name, _ := os.Executable()
	got, err := scanner(strings.NewReader(string(text)))(addr)
	want := Mapping{Start: addr, End: addr + pageSize, Readable: true, shared: true, device: got.device, inode: got.inode, offset: pageSize, name: name}
	if got != want || got.device == (device{}) || got.inode == 0 {
		t.Errorf("the text gives %+v, %v", got, err)
	}
	for got, err = range From(os.Getpid(), addr) {
		break
	}
	if got != want {
		t.Errorf("From gives %+v, %v", got, err)
	}
}

func FuzzScanner(f *testing.F) {
	f.Add("1000-3000 rw-p 00000000 00:00 0 \n5000-6000 rw-p 00000000 00:00 0      [heap]\n", uint64(0x3000))
	f.Fuzz(func(t *testing.T, text string, addr uint64) {
		if m, err := scanner(strings.NewReader(text))(addr); err == nil && m.End <= addr {
			t.Errorf("%+v does not end above %#x", m, addr)
		}
	})
}

func TestWatchesFindWhatAFullSearchDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	someRange := func() dma.Range {
		return dma.Range{Addr: random.Uint64N(1 << 26), Len: random.Uint64N(1 << random.IntN(26))}
	}
	byPlace := func(a, b watch) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Len, b.Len)) }
	var (
		set watches
		all []*watch
	)
	for round := range 1000 {
		r := someRange()
		all = append(all, &watch{Range: r})
		set.add(all[len(all)-1])
		if i := random.IntN(3 * len(all)); i < len(all) {
			set.remove(all[i])
			all = slices.Delete(all, i, i+1)
		}
		if r = someRange(); round%100 == 0 {
			r = dma.Range{Len: math.MaxUint64}
		}
		var want []watch
		for _, w := range all {
			if start, end := max(w.Addr, r.Addr), min(w.End(), r.End()); start < end {
				want = append(want, watch{Range: dma.Range{Addr: start, Len: end - start}})
			}
		}
		got := set.within(r)
		slices.SortFunc(got, byPlace)
		slices.SortFunc(want, byPlace)
		if !slices.Equal(got, want) {
			t.Fatalf("%d watches are within %+v, and %d were found", len(want), r, len(got))
		}
	}
	for _, w := range all {
		set.remove(w)
	}
	if !set.empty() {
		t.Error("watches are left")
	}
}
