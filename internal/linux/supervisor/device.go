//go:build linux

package supervisor

import (
	"errors"
	"io/fs"

	"github.com/softib/softib/internal/engine/deferred"
)

// Device is a character device: a vfs.Node that a driver serves.
type Device struct {
	Major, Minor uint32
	// Mappable devices can be mapped, through Descriptor.Memory. The others can
	// be polled, through Descriptor.SetReady.
	Mappable bool
	// Vectored devices take readv and writev, with one message in each buffer.
	Vectored bool
	// Retries may be nil. If a thread holds it when the device becomes ready, then that thread tries the
	// device's parked calls again, which saves waking another. Their methods must not wait in Go.
	Retries *deferred.Queue
	// Open makes the driver's side of one open(2). If it returns ErrWait, the
	// open is tried again after each last close of any device.
	Open func(c *Call, d *Descriptor) (File, error)
}

// Mode implements vfs.Node.
func (Device) Mode() fs.FileMode { return fs.ModeDevice | fs.ModeCharDevice | 0o666 }

// File is an open Device. Its methods return the result of the system call. An
// error should be or wrap a syscall.Errno; any other becomes EIO.
//
// Methods are called with no lock held and may run concurrently. They may take
// long, but to wait for an event they return ErrWait.
type File interface {
	// Read serves read(2) into size bytes at addr in the caller's memory.
	Read(c *Call, addr uint64, size int) (int, error)
	// Write serves write(2). The bytes have not been read.
	Write(c *Call, addr uint64, size int) (int, error)
	Ioctl(c *Call, request uint32, arg uint64) (int, error)
	// Close is called once, when no process has the file open or mapped and no
	// other method is running.
	Close()
}

// A Doorbell is a File whose writes only announce what the program has put in shared memory.
type Doorbell interface {
	// Anticipate is called after a write has been answered. The kernel usually runs the program
	// next, so by the time that we run again, the program has often posted more. Anticipate can
	// start on that before its write is received. It must be brief.
	Anticipate()
}

// ErrWait parks a call, which must have had no effect. The same method is
// called again after the next SetReady(true) on its Descriptor. A signal
// interrupts the wait, and on a descriptor with O_NONBLOCK the call fails with
// EAGAIN instead.
var ErrWait = errors.New("the call must wait")
