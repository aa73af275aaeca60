//go:build linux

package supervisor

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxBuffers is the most that one readv or writev may have, as in Linux.
const maxBuffers = 1024

// ReadVector reads an array of struct iovec from the program's memory.
func (c *Call) ReadVector(at, count uint64) ([]Range, error) {
	vector := make([]Range, count)
	return vector, c.Process.Read(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(vector))), uintptr(count)*unsafe.Sizeof(vector[0])), at)
}

func sysWritev(c *Call) reply {
	if d := c.occupant(c.intArg(0)).device; d != nil && d.device.Vectored {
		return c.invoke(d, func(f File, c *Call) (int, error) { return c.eachBuffer(f.Write) })
	}
	return sysOtherWrite(c)
}

func sysReadv(c *Call) reply {
	if d := c.occupant(c.intArg(0)).device; d != nil && d.device.Vectored {
		return c.invoke(d, func(f File, c *Call) (int, error) { return c.eachBuffer(f.Read) })
	}
	return sysOtherRead(c)
}

// eachBuffer serves readv or writev as Linux does for a driver that has only read and write. It makes
// a call for each buffer, until one fails or moves less than its buffer holds. Only the first may wait.
func (c *Call) eachBuffer(move func(c *Call, addr uint64, size int) (int, error)) (total int, _ error) {
	if c.arg(2) > maxBuffers {
		return 0, unix.EINVAL
	}
	buffers, err := c.ReadVector(c.arg(1), c.arg(2))
	if err != nil {
		return 0, err
	}
	for _, b := range buffers {
		if b.Len == 0 {
			continue
		}
		n, err := move(c, b.Addr, int(min(b.Len, maxTransfer)))
		if err != nil && total == 0 {
			return 0, err
		} else if err != nil {
			break
		}
		if total += n; uint64(n) < b.Len {
			break
		}
	}
	return total, nil
}
