//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	stdioCount  = 3
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
	// adminPath is searched last. Distributions put the diagnostics there, outside a user's PATH.
	adminPath = "/usr/local/sbin:/usr/sbin:/sbin"
)

// A launchOrder is a Command on its way to the keeper.
type launchOrder struct {
	Args, Env []string
	Dir       string
	Terminal  bool
	SetUmask  bool
	Umask     int
	Window    window
	// Extra holds the numbers of the files that follow the standard ones.
	Extra []int
}

// launch starts a program, which inherits the calling thread's filter and dies with that thread.
func (k *keeper) launch(o *launchOrder, files []int) (int, <-chan syscall.WaitStatus, error) {
	if o.Dir != "" {
		if err := unix.Access(o.Dir+"/.", unix.X_OK); err != nil {
			return 0, nil, fmt.Errorf("cannot enter the directory %s: %w", o.Dir, err)
		}
	}
	path, err := o.findProgram()
	if err != nil {
		return 0, nil, err
	}
	attr := &syscall.ProcAttr{
		Dir:   o.Dir,
		Env:   o.Env,
		Files: o.descriptors(files),
		Sys:   newGroup(o.Terminal),
	}
	attr.Sys.Setctty, attr.Sys.Pdeathsig = o.Terminal, unix.SIGKILL
	k.mu.Lock()
	defer k.mu.Unlock()
	if o.SetUmask {
		defer unix.Umask(unix.Umask(o.Umask))
	}
	pid, err := syscall.ForkExec(path, o.Args, attr)
	if errors.Is(err, unix.ENOEXEC) { // a script without "#!" goes to the shell, as in execvp
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, o.Args[1:]...), attr)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", o.Args[0], err)
	}
	ended := make(chan syscall.WaitStatus, 1)
	k.programs[pid] = ended
	return pid, ended, nil
}

// descriptors puts each file at the number that the program knows it by.
func (o *launchOrder) descriptors(files []int) (table []uintptr) {
	const closed = ^uintptr(0)
	for i, fd := range append([]int{unix.Stdin, unix.Stdout, unix.Stderr}, o.Extra...) {
		for len(table) <= fd {
			table = append(table, closed)
		}
		table[fd] = uintptr(files[i])
	}
	return table
}

// findProgram returns the program's path, which may be relative to o.Dir.
func (o *launchOrder) findProgram() (string, error) {
	name := o.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := defaultPath
	for _, entry := range slices.Backward(o.Env) {
		if list, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = list
			break
		}
	}
	failure := keeperError{name + ": command not found", unix.ENOENT}
	for dir := range strings.SplitSeq(search+":"+adminPath, ":") {
		path := filepath.Join(dir, name)
		full := path
		if !filepath.IsAbs(path) {
			full = filepath.Join(o.Dir, path)
		}
		if info, err := os.Stat(full); err != nil || info.IsDir() {
			continue
		}
		if unix.Access(full, unix.X_OK) == nil {
			return path, nil
		}
		failure = keeperError{path + ": permission denied", unix.EACCES}
	}
	return "", failure
}
