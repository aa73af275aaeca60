//go:build linux

package supervisor

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/hang"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/linux/abi"
)

func TestLimitOfUnreadEvents(t *testing.T) {
	for size, most := range map[uintptr]int{
		unsafe.Sizeof(uint64(0)):                  limitstest.Most("Unread events", "131,072 in a completion channel"),
		unsafe.Sizeof(abi.UverbsAsyncEventDesc{}): limitstest.Most("Unread events", "65,536 in a context"),
	} {
		p, reader, err := newPipe()
		if err != nil {
			t.Fatal(err)
		}
		sent, event := 0, make([]byte, size)
		for p.Send(event) {
			sent++
		}
		if sent != most {
			t.Errorf("a pipe holds %d events of %d bytes, want %d", sent, size, most)
		}
		p.close()
		unix.Close(reader)
	}
}

// polledList is global, so that it stays at its address.
var polledList [4096]unix.PollFd

func TestLimitOfAwaitedDescriptors(t *testing.T) {
	most := limitstest.Most("Descriptors in one wait", "1,023")
	for _, c := range []struct{ entries, step, want int }{{most, 1, most}, {most + 1, 1, 0}, {len(polledList), most, 0}} {
		// poll passes over an entry of -1. A wait must never be judged by only some of its descriptors.
		for i := range polledList {
			if polledList[i].Fd = -1; i%c.step == 0 {
				polledList[i].Fd = int32(unix.Stderr)
			}
		}
		thread, call := hang.Thread{ID: os.Getpid()}, systemCall{nr: unix.SYS_PPOLL}
		call.args[0], call.args[1] = uint64(uintptr(unsafe.Pointer(&polledList))), uint64(c.entries)
		if Self().describeSleep(&thread, call); len(thread.Files) != c.want || thread.Endless != (c.want > 0) {
			t.Errorf("%+v: %d descriptors are seen, and Endless is %t", c, len(thread.Files), thread.Endless)
		}
	}
}
