//go:build linux

package memmap

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
)

// A model is a program whose pages have one byte each.
type model [64]*byte

func (m *model) Read(into [][]byte, from []dma.Range) int {
	return m.each(into, from, func(local, page *byte) { *local = *page })
}

func (m *model) Write(from [][]byte, into []dma.Range) int {
	return m.each(from, into, func(local, page *byte) { *page = *local })
}

func (m *model) each(locals [][]byte, ranges []dma.Range, move func(local, page *byte)) int {
	return dma.Walk(locals, ranges, func(local []byte, addr uint64) int {
		for i := range local {
			move(&local[i], m[int(addr)+i])
		}
		return len(local)
	})
}

func (m *model) fill(r dma.Range, random *rand.Rand) {
	for addr := r.Addr; addr < r.End(); addr++ {
		m[addr] = new(byte(random.Uint32()))
	}
}

// A modelPin holds its pages as hardware does.
type modelPin struct {
	dma.Pin
	dma.Range
	pages []*byte
}

func (p *modelPin) check(t *testing.T, program *model, random *rand.Rand) {
	got := make([]byte, p.Len)
	if p.Read([][]byte{got}, []dma.Range{p.Range}) != len(got) {
		t.Fatalf("%+v cannot be read", p.Range)
	}
	for i, page := range p.pages {
		addr := p.Addr + uint64(i)
		_, change := p.Stale(dma.Range{Addr: addr, Len: 1}, false)
		if got[i] != *page || (change == nil) != (program[addr] == page) {
			t.Fatalf("address %d of %+v holds %d, want %d; its change is %v", addr, p.Range, got[i], *page, change)
		}
	}
	i, value := random.IntN(len(p.pages)), byte(random.Uint32())
	p.Write([][]byte{{value}}, []dma.Range{{Addr: p.Addr + uint64(i), Len: 1}})
	*p.pages[i] = value
}

func TestPinsKeepTheirPagesWhateverTheProgramDoes(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 1))
		var (
			program model
			pins    Pins
			held    []*modelPin
		)
		program.fill(dma.Range{Len: uint64(len(program))}, random)
		for range 40 {
			r := dma.Range{Addr: random.Uint64N(48), Len: 1 + random.Uint64N(16)}
			to, change := dma.Range{Addr: random.Uint64N(48), Len: r.Len}, new(dma.Change)
			switch action := random.IntN(3); {
			case action == 0:
				held = append(held, &modelPin{pins.Pin(&program, r, nil), r, append([]*byte(nil), program[r.Addr:r.End()]...)})
			case action == 1 && r.Overlap(to).Len == 0:
				hits := pins.At(to, r)
				hits.Remove(change, 1<<20)
				copy(program[to.Addr:], program[r.Addr:r.End()])
				program.fill(r, random)
				hits.Move(change, r, to.Addr)
			default:
				pins.At(r).Remove(change, 1<<20)
				program.fill(r, random)
			}
			for _, p := range held {
				p.check(t, &program, random)
			}
		}
		for _, p := range held {
			p.Release()
		}
		if !pins.Empty() {
			t.Fatal("watches are left")
		}
	}
}

func TestPagesPastTheLimitAreNotSaved(t *testing.T) {
	var pins Pins
	program := &dma.Bytes{Data: []byte("abcdef")}
	pin := pins.Pin(program, dma.Range{Len: 6}, nil)
	pins.At(dma.Range{Len: 2}).Remove(new(dma.Change), 3)
	pins.At(dma.Range{Addr: 4, Len: 2}).Remove(new(dma.Change), 3)
	got, all := make([]byte, 6), []dma.Range{{Len: 6}}
	if n := pin.Read([][]byte{got}, all); string(got[:n]) != "abcd" {
		t.Errorf("read %q", got[:n])
	}
	if n := pin.Write([][]byte{bytes.Repeat([]byte("x"), 6)}, all); n != 6 || string(program.Data) != "abxxef" {
		t.Errorf("wrote %d bytes, and the program has %q", n, program.Data)
	}
}

func TestOnlyAWritableSharedFileOnADiskIsRefused(t *testing.T) {
	for _, dir := range []string{t.TempDir(), "/dev/shm"} {
		var system unix.Statfs_t
		file, err := os.CreateTemp(dir, "mapped")
		if err != nil || file.Truncate(int64(pageSize)) != nil || unix.Statfs(dir, &system) != nil {
			t.Fatal(dir, err)
		}
		_ = os.Remove(file.Name()) // it stays open
		for _, c := range []struct {
			flags int
			write bool
		}{{unix.MAP_SHARED, true}, {unix.MAP_SHARED, false}, {unix.MAP_PRIVATE, true}} {
			mem, err := unix.Mmap(int(file.Fd()), 0, int(pageSize), unix.PROT_READ|unix.PROT_WRITE, c.flags)
			if err != nil {
				t.Fatal(err)
			}
			r := dma.Range{Addr: uint64(uintptr(unsafe.Pointer(&mem[0]))), Len: pageSize}
			problem, err := Unpinnable(os.Getpid(), &dma.Bytes{Base: r.Addr, Data: mem}, r, c.write)
			refused := c.write && c.flags == unix.MAP_SHARED && system.Type != unix.TMPFS_MAGIC
			if err != nil || strings.Contains(problem, filepath.Base(file.Name())) != refused {
				t.Errorf("%s, %+v: %q, %v", dir, c, problem, err)
			}
			_ = unix.Munmap(mem)
		}
		file.Close()
	}
}

func FuzzFileSystem(f *testing.F) {
	f.Add("26 1 0:24 / /dev/shm rw shared:2 - tmpfs tmpfs rw\n30 1 0:40 / /home rw - nfs4 a:/b rw\n")
	f.Fuzz(func(t *testing.T, mounts string) {
		if kind := fileSystem(mounts, device{0, 40}); kind != "" && !strings.Contains(mounts, "0:40") {
			t.Errorf("found %q", kind)
		}
	})
}
