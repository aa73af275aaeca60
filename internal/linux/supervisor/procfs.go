//go:build linux

package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// An inode identifies an open file's object.
type inode struct{ dev, ino uint64 }

func inodeAt(path string) (inode, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	return inode{st.Dev, st.Ino}, err
}

func procPath(tid int, name string) string { return "/proc/" + strconv.Itoa(tid) + "/" + name }

// fdPath names a thread's descriptor, or its working directory for AT_FDCWD.
func fdPath(tid, fd int) string {
	if fd == unix.AT_FDCWD {
		return procPath(tid, "cwd")
	}
	return procPath(tid, "fd/"+strconv.Itoa(fd))
}

func ownPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// reopen opens our descriptor's object again, with an offset, flags and locks of its own.
func reopen(fd, flags int) (int, error) { return unix.Open(ownPath(fd), flags|unix.O_CLOEXEC, 0) }

// A procFile is the text of a file in /proc whose lines are "key:\tvalue". It is empty if the file cannot be read.
type procFile []byte

func readProcFile(tid int, name string) procFile {
	fd, err := unix.Open(procPath(tid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	text := append(make([]byte, 0, 2048), '\n')
	for {
		n, _ := unix.Read(fd, text[len(text):cap(text)])
		if text = text[:len(text)+max(n, 0)]; len(text) < cap(text) {
			return text
		}
		text = slices.Grow(text, len(text))
	}
}

func statusOf(tid int) procFile { return readProcFile(tid, "status") }

// callOf returns the system call in which a thread sleeps or is stopped, if any.
func callOf(tid int) (call systemCall, inCall bool) {
	a := &call.args
	_, err := fmt.Sscan(string(readProcFile(tid, "syscall")), &call.nr, &a[0], &a[1], &a[2], &a[3], &a[4], &a[5])
	return call, err == nil
}

// allProcesses yields the id and the status of each process of the machine.
func allProcesses(yield func(int, procFile) bool) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && !yield(pid, statusOf(pid)) {
			return
		}
	}
}

func (f procFile) field(key string) string {
	_, rest, _ := bytes.Cut(f, []byte("\n"+key+":\t"))
	value, _, _ := bytes.Cut(rest, []byte{'\n'})
	return string(value)
}

// number returns 0 if the key is missing.
func (f procFile) number(key string, base int) uint64 {
	number, _ := strconv.ParseUint(f.field(key), base, 64)
	return number
}

// These read a thread's status.
func (f procFile) caught() signalSet  { return signalSet(f.number("SigCgt", 16)) }
func (f procFile) ignored() signalSet { return signalSet(f.number("SigIgn", 16)) }
func (f procFile) alive() bool {
	state := f.field("State")
	return state != "" && state[0] != 'Z' && state[0] != 'X'
}

// procNumber reads the number after "key:" in one of a thread's files.
func procNumber(tid int, name, key string, base int) (int64, bool) {
	number, err := strconv.ParseInt(readProcFile(tid, name).field(key), base, 64)
	return number, err == nil
}

// processID returns the id of a thread's process, or 0.
func processID(tid int) int { return int(statusOf(tid).number("Tgid", 10)) }

// nameOf names a thread's process in a message.
func nameOf(tid int) string {
	status := statusOf(tid)
	return status.field("Name") + " (process " + status.field("Tgid") + ")"
}

// copyDescriptor returns our own copy of a process's descriptor. Containers often forbid that.
func copyDescriptor(pid, fd int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, fd, 0)
}

// atStart reports whether a thread's descriptor is at offset 0.
func atStart(tid, fd int) bool {
	offset, ok := procNumber(tid, "fdinfo/"+strconv.Itoa(fd), "pos", 10)
	return ok && offset == 0
}

// nonblocking reports whether a thread's descriptor has O_NONBLOCK.
func nonblocking(tid, fd int) bool {
	flags, _ := procNumber(tid, "fdinfo/"+strconv.Itoa(fd), "flags", 8)
	return flags&unix.O_NONBLOCK != 0
}
