//go:build linux

package supervisor

import (
	"os"
	"slices"
	"strconv"
)

// A Revocable is a Mappable device's File that must stop working when its last descriptor is
// closed. Close comes too late for that, because it also waits for the last mapping to go.
type Revocable interface {
	// Mapped reports whether the program may have parts of the file mapped.
	Mapped() bool
	// Revoke is called when no process has a descriptor of the file. It may be called again.
	Revoke()
	// Closing is called when a program closes a descriptor of the file by close, which need not be the last.
	Closing(*Call)
}

// noteNumber records that a program has been given d, which may be nil, as descriptor fd.
func (d *Descriptor) noteNumber(fd int) {
	if d == nil || !d.device.Mappable {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Contains(d.numbers, fd) {
		d.numbers = append(d.numbers, fd)
	}
}

// closing revokes the files whose last descriptor is among those, from first to last, that the caller is closing.
func (c *Call) closing(first, last int) {
	w := c.session.host.sup.window
	for _, part := range []span{w.Low, w.High} {
		for fd := max(first, part.Start); fd <= min(last, part.End-1); fd++ {
			slot := c.slot(fd)
			// Looking up a whole range would be slow, so there only the devices that the caller has used count.
			if slot == nil || first != last && slot.Load() == nil {
				continue
			}
			if d := c.occupant(fd).device; d != nil {
				d.bypass.Load().closing(c, fd)
				d.closeSeen.Store(true)
				if file, ok := d.file.(Revocable); ok && first == last {
					file.Closing(c)
				}
				d.revokeUnless(func() bool {
					return d.isOpenIn(c.Thread, func(n int) bool { return n < first || n > last }) || d.isInherited(c.Process.pid)
				})
			}
		}
	}
}

// RevokeIfClosed is for a driver that has learnt that a process with the file may have ended.
// If all others have closed their descriptors, that process had the last one.
func (d *Descriptor) RevokeIfClosed() {
	if d.closeSeen.Load() {
		d.revokeUnless(func() bool { return d.isInherited(0) })
	}
}

func (d *Descriptor) revokeUnless(isOpen func() bool) {
	if !d.users.hold() {
		return
	}
	defer d.release()
	if file, ok := d.file.(Revocable); ok && file.Mapped() && !isOpen() {
		file.Revoke()
	}
}

// isOpenIn reports whether a thread has d under a number for which counts is true.
func (d *Descriptor) isOpenIn(tid int, counts func(fd int) bool) bool {
	entries, err := os.ReadDir(procPath(tid, "fd"))
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); counts(fd) && d.isAt(tid, fd) {
			return true
		}
	}
	return err != nil
}

// isInherited reports whether any process but one has d. The kernel does not say who has a
// file, so this looks at each process of the machine, under each number that d has been given.
func (d *Descriptor) isInherited(except int) bool {
	d.mu.Lock()
	numbers := d.numbers
	d.mu.Unlock()
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, notProcess := strconv.Atoi(entry.Name())
		if notProcess != nil || pid == except || pid == os.Getpid() {
			continue
		}
		for _, fd := range numbers {
			if d.isAt(pid, fd) {
				return true
			}
		}
	}
	return err != nil
}

func (d *Descriptor) isAt(tid, fd int) bool {
	id, err := inodeAt(fdPath(tid, fd))
	return err == nil && id == d.id
}
