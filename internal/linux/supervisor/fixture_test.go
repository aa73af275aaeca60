//go:build linux

package supervisor

import (
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/vfs"
)

const testTimeout = 60 * time.Second

// A rig is a host with a few files and devices.
type rig struct {
	t    testing.TB
	sup  *Supervisor
	host *Host

	open    atomic.Int32 // devices
	counter atomic.Int32
	label   atomic.Value
	locked  atomic.Bool
	slow    atomic.Bool             // toySlow has begun
	last    atomic.Pointer[Process] // the last to ring the bell
	causes  sync.Map                // what "softib why" would be told
}

func newRig(t testing.TB) *rig { return newRigIn(t, t.TempDir()) }

func newRigIn(t testing.TB, dir string) *rig {
	t.Helper()
	sup, err := New(Config{Dir: dir, Names: func() []Name {
		return []Name{{"alpha", netip.MustParseAddr("127.1.0.1")}, {"beta", netip.MustParseAddr("127.1.0.2")}}
	}})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, sup: sup}
	t.Cleanup(func() {
		if err := sup.Close(); err != nil {
			t.Error(err)
		}
		if n := r.open.Load(); n != 0 {
			t.Errorf("%d devices are still open", n)
		}
	})
	r.label.Store("none")
	r.host = sup.NewHost("alpha", r.tree())
	r.host.ExplainTo(func(_ why.Kind, cause string) { r.causes.Store(cause, nil) })
	return r
}

func (r *rig) awaitCause(text string) {
	r.t.Helper()
	eventually(r.t, "the cause "+text, func() bool {
		for cause := range r.causes.Range {
			if strings.Contains(cause.(string), text) {
				return true
			}
		}
		return false
	})
}

func (r *rig) tree() vfs.Overlay {
	root := vfs.Overlay{}
	root.Mount("/sys/devices/pci9999:00/toy0", vfs.Entries{
		"name":    vfs.Line("toy"),
		"counter": vfs.File(func() string { return fmt.Sprintln(r.counter.Add(1)) }),
		"open":    vfs.File(func() string { return fmt.Sprintln(r.open.Load()) }),
		"label": vfs.Setting{
			Show:  func() string { return fmt.Sprintln(r.label.Load()) },
			Store: func(v string) { r.label.Store(v) },
		},
		"ports": vfs.DirFunc(func() vfs.Entries { return vfs.Entries{"1": vfs.Entries{"lid": vfs.Line("0x7")}} }),
		"real":  vfs.Symlink("/etc"),
	})
	root.Dir("/sys/class/toy")["toy0"] = vfs.Symlink("../../devices/pci9999:00/toy0")
	dev := root.Dir("/dev/toy")
	open := func(_ *Call, d *Descriptor) (File, error) {
		r.open.Add(1)
		return &toy{rig: r, d: d}, nil
	}
	dev["queue"] = Device{Major: 231, Minor: 1, Open: open}
	dev["memory"] = Device{Major: 231, Minor: 192, Mappable: true, Open: open}
	dev["lock"] = Device{Major: 231, Minor: 64, Open: func(_ *Call, d *Descriptor) (File, error) {
		if r.locked.Swap(true) {
			return nil, ErrWait
		}
		r.open.Add(1)
		return &toy{rig: r, d: d, unlock: true}, nil
	}}
	return root
}

// The ioctls of a toy.
const (
	toyPeek    = 0x1001 + iota // returns the first byte of its memory
	toyEvents                  // returns a pipe that holds the records "aa" and "cc"
	toySlow                    // returns when a message has been written
	toyIsEvent                 // reports whether the argument is that pipe
	toyAwaited                 // returns how many mmaps of its memory another thread's would check on
)

// A toy gives back what is written to it. A write of bellSize bytes is only counted.
type toy struct {
	rig    *rig
	d      *Descriptor
	unlock bool

	mu       sync.Mutex
	messages [][]byte
	pipe     *Pipe
}

const bellSize = 32

func (f *toy) Write(c *Call, addr uint64, size int) (int, error) {
	if size == bellSize {
		f.rig.last.Store(c.Process)
		return size, nil
	}
	message := make([]byte, size)
	if err := c.Process.Read(message, addr); err != nil {
		return 0, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.messages = append(f.messages, message)
	f.d.SetReady(true)
	return size, nil
}

func (f *toy) Read(c *Call, addr uint64, size int) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.messages) == 0 {
		return 0, ErrWait
	}
	message := f.messages[0]
	if len(message) > size {
		return 0, fmt.Errorf("short buffer: %w", unix.ENOSPC)
	}
	f.messages = f.messages[1:]
	f.d.SetReady(len(f.messages) > 0)
	return len(message), c.Process.Write(message, addr)
}

func (f *toy) Ioctl(c *Call, request uint32, arg uint64) (int, error) {
	switch request {
	case toyPeek:
		var first [1]byte
		_, err := unix.Pread(f.d.Memory(), first[:], 0)
		return int(first[0]), err
	case toyEvents:
		p, fd, err := c.NewPipe(func() { f.rig.label.Store("pipe closed") })
		if err != nil {
			return 0, err
		}
		for _, record := range []string{"aa", "bb", "cc"} {
			p.Send([]byte(record))
		}
		p.Discard(2, func(record []byte) bool { return string(record) == "bb" })
		f.pipe = p
		return fd, nil
	case toyIsEvent:
		if c.Pipe(int(arg)) != f.pipe {
			return 0, unix.EBADF
		}
		return 0, nil
	case toyAwaited:
		f.d.ownMmaps.mu.Lock()
		defer f.d.ownMmaps.mu.Unlock()
		return len(f.d.ownMmaps.byThread), nil
	case toySlow:
		f.rig.slow.Store(true)
		eventually(f.rig.t, "a message", func() bool {
			f.mu.Lock()
			defer f.mu.Unlock()
			return len(f.messages) > 0
		})
		return 0, nil
	}
	return 0, unix.ENOTTY
}

func (*toy) Map(*Call, int64, int) (int, error) { return OwnMemory, nil }

func (f *toy) Close() {
	f.rig.open.Add(-1)
	if f.unlock {
		f.rig.locked.Store(false)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("timed out waiting for %s", what)
			return
		}
	}
}

// need skips the test if a tool is missing, except in CI.
func need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			if os.Getenv("CI") != "" {
				t.Fatal(err)
			}
			t.Skip(err)
		}
	}
}

// start returns a program and its output.
func (r *rig) start(args ...string) (*Program, *os.File) {
	r.t.Helper()
	need(r.t, args[0])
	out, in, err := os.Pipe()
	if err != nil {
		r.t.Fatal(err)
	}
	defer in.Close()
	r.t.Cleanup(func() { out.Close() })
	if err := out.SetReadDeadline(time.Now().Add(testTimeout)); err != nil {
		r.t.Fatal(err)
	}
	p, err := r.host.Start(Command{Args: args, Env: append(os.Environ(), "LC_ALL=C"), Stdout: in, Stderr: in})
	if err != nil {
		r.t.Fatal(err)
	}
	return p, out
}

// run returns the output of a program that must succeed.
func (r *rig) run(args ...string) string {
	r.t.Helper()
	p, out := r.start(args...)
	text, err := io.ReadAll(out)
	if err != nil {
		r.t.Fatalf("%v, after:\n%s", err, text)
	}
	if status := p.Wait(); status != 0 {
		r.t.Fatalf("status %#x:\n%s", status, text)
	}
	return strings.TrimSpace(string(text))
}
