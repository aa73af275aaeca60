//go:build linux

package supervisor

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The keeper is this same executable, started under another name. It runs from init, so
// that it also works in a test binary.
func init() {
	if len(os.Args) != 1 || os.Args[0] != keeperName {
		return
	}
	if err := runKeeper(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", keeperName, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// The keeper is the parent of every program and adopts their orphans. It is a separate
// process, so it outlives a fabric that is killed, and can then end the programs.
type keeper struct {
	// mu is held while forking or reaping, so that a child is known before it is reaped.
	mu       sync.Mutex
	programs map[int]chan<- syscall.WaitStatus
}

func runKeeper() error {
	_ = os.WriteFile("/proc/self/comm", []byte(keeperName), 0) // only for the sake of ps
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	control, err := adoptSocket(keeperControl)
	if err != nil {
		return err
	}
	// These must not end the keeper. They are caught and dropped, because programs would inherit SIG_IGN.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGPIPE,
		unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	children, terminate := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(children, unix.SIGCHLD)
	signal.Notify(terminate, unix.SIGTERM)

	k := &keeper{programs: map[int]chan<- syscall.WaitStatus{}}
	orphaned := make(chan struct{})
	go func() {
		defer close(orphaned)
		k.accept(control)
	}()
	for {
		select {
		case <-children:
			k.reap()
			continue
		case <-terminate:
		case <-orphaned:
		}
		k.killAll()
		return nil
	}
}

func (k *keeper) accept(control *net.UnixConn) {
	for {
		fds, err := receiveDescriptors(control)
		if err != nil {
			return
		}
		if len(fds) > 0 {
			go k.serve(fds[0], fds[1:])
		}
	}
}

// serve carries out one request. That may change the thread's filter and network for good,
// so the thread stays locked, and ends with the request.
func (k *keeper) serve(connFD int, files []int) {
	closeFiles := sync.OnceFunc(func() { closeAll(files...) })
	defer closeFiles()
	conn, err := adoptSocket(connFD)
	if err != nil {
		return
	}
	defer conn.Close()
	var req request
	if gob.NewDecoder(conn).Decode(&req) != nil {
		return
	}
	// If the fabric has gone, there is nobody to tell of a failure to send.
	reports := gob.NewEncoder(conn)
	handOver, err := prepareHandover(conn)
	if err != nil {
		return
	}
	fd, err := 0, k.reserveThread()
	if err == nil {
		runtime.LockOSThread()
		fd, err = req.open(files)
	}
	if err != nil {
		_ = sendDescriptors(conn)
		_ = reports.Encode(reportOf(err))
		return
	}
	err = handOver(fd)
	unix.Close(fd)
	if err != nil || req.Launch == nil {
		return
	}
	pid, ended, err := k.launch(req.Launch, files)
	closeFiles()
	if err != nil {
		_ = reports.Encode(reportOf(err))
		return
	}
	_ = reports.Encode(report{Pid: pid})
	_ = reports.Encode(report{Status: <-ended})
}

func (k *keeper) reserveThread() error {
	k.mu.Lock()
	programs := len(k.programs)
	k.mu.Unlock()
	return reserveThreads(programs + 1)
}

// open prepares the calling thread, and returns the descriptor that answers r.
func (r request) open(files []int) (int, error) {
	if err := r.enterNetwork(files); err != nil {
		return 0, err
	}
	if r.Open != nil {
		return r.Open.open()
	}
	if len(files) < stdioCount+len(r.Launch.Extra) {
		return 0, fmt.Errorf("passing the program's files: %w", unix.EMFILE)
	}
	return installFilter(r.Launch.Window)
}

func (k *keeper) reap() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil)
		if pid <= 0 {
			return
		}
		if ended := k.programs[pid]; ended != nil {
			ended <- status
			delete(k.programs, pid)
		}
	}
}

// killAll kills one generation after another: the children of the dead become ours.
// It leaves the keeper locked, so that nothing more starts.
func (k *keeper) killAll() {
	k.mu.Lock()
	for pid := range k.programs {
		_ = unix.Kill(-pid, unix.SIGKILL) // the group may be empty
	}
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid > 0 {
			continue
		}
		killChildren(func(procFile) bool { return true })
	}
}

// killChildren kills those of our children whose status is chosen, and waits for them.
// It reports whether there were any.
func killChildren(chosen func(status procFile) bool) bool {
	var children []int
	for pid, status := range allProcesses {
		if status.number("PPid", 10) == uint64(os.Getpid()) && chosen(status) {
			children = append(children, pid)
			_ = unix.Kill(pid, unix.SIGKILL) // the id cannot be reused until we have waited for it
		}
	}
	for _, pid := range children {
		_, _ = unix.Wait4(pid, nil, unix.WALL, nil) // the caller looks again
	}
	return len(children) > 0
}
