//go:build linux

package supervisor

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Each request to the keeper has a connection of its own. We pass its other end over the control
// socket, along with the request's files, and then send the request on it. The keeper answers
// with one byte, which either carries a descriptor or is followed by a report of the error.
// For a launch, two more reports follow: the process id, and at the end the exit status.

const (
	keeperName = "softib-keeper"
	// keeperControl is the keeper's descriptor of the control socket.
	keeperControl = 3
	maxPassed     = MaxExtra + 8
)

var errKeeperGone = errors.New("the process that starts programs has ended; restart the fabric")

// A request asks the keeper to start a program or to open something. It does so in our
// network namespace, in a new one, or in the one that is the last of the request's files.
type request struct {
	Launch *launchOrder
	Open   *openOrder

	NewNetwork, InNetwork bool
}

type report struct {
	Pid    int
	Status syscall.WaitStatus
	// Problem is the text of an error, and Errno is what it wraps.
	Problem string
	Errno   syscall.Errno
}

func reportOf(err error) report {
	r := report{Problem: err.Error()}
	errors.As(err, &r.Errno)
	return r
}

func (r report) err() error {
	if r.Problem == "" {
		return nil
	}
	return keeperError{r.Problem, r.Errno}
}

type keeperError struct {
	text  string
	errno syscall.Errno
}

func (e keeperError) Error() string { return e.text }
func (e keeperError) Unwrap() error { return e.errno }

// A keeperLink is our end of the keeper.
type keeperLink struct {
	cmd     *exec.Cmd
	control *net.UnixConn
	// ended is closed when the keeper and all programs have ended. err then says if that was not our wish.
	ended chan struct{}
	err   error
}

// newGroup starts a process in a session or a group of its own. Only a terminal calls for a
// session: the scheduler makes each session a group, and a call that crosses between two
// groups takes about a microsecond longer.
func newGroup(session bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: session, Setpgid: !session}
}

func hasTerminal() bool {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		unix.Close(fd)
	}
	return err == nil
}

func startKeeper(networks bool) (*keeperLink, error) {
	// If the keeper is killed, the programs become our children, so that we can end them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	control, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{keeperName},
		Env:         []string{"GOMAXPROCS=2", "GORACE=atexit_sleep_ms=0"},
		Stderr:      os.Stderr,
		ExtraFiles:  []*os.File{theirs},
		SysProcAttr: newGroup(hasTerminal()),
	}
	if networks {
		allowNetworks(cmd.SysProcAttr)
	}
	if err := cmd.Start(); err != nil {
		control.Close()
		if cmd.SysProcAttr.Cloneflags != 0 {
			return nil, explainNamespace(err)
		}
		return nil, fmt.Errorf("starting the process that starts programs: %w", err)
	}
	k := &keeperLink{cmd: cmd, control: control, ended: make(chan struct{})}
	go k.await()
	return k, nil
}

// await waits for the keeper to end, and ends any programs that it has left.
func (k *keeperLink) await() {
	defer close(k.ended)
	_, err := k.control.Read(make([]byte, 1)) // the keeper sends nothing here
	if k.cmd.Wait() == nil && errors.Is(err, net.ErrClosed) {
		return
	}
	k.err = fmt.Errorf("the fabric cannot go on without its helper process %s, which has ended (%v); all programs were killed", keeperName, k.cmd.ProcessState)
	// Programs have one seccomp filter more than we do. Our other children are left alone.
	ours := statusOf(os.Getpid()).number("Seccomp_filters", 10)
	for killChildren(func(status procFile) bool { return status.number("Seccomp_filters", 10) > ours }) {
		continue
	}
}

// close waits for the keeper, which ends all programs when it loses the control socket.
func (k *keeperLink) close() error {
	k.control.Close()
	<-k.ended
	return k.err
}

// ask makes a request, and returns its connection and the descriptor that answers it.
func (k *keeperLink) ask(req request, files ...*os.File) (*net.UnixConn, int, error) {
	conn, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, 0, err
	}
	err = sendFiles(k.control, append([]*os.File{theirs}, files...))
	theirs.Close()
	var fds []int
	if err == nil {
		err = gob.NewEncoder(conn).Encode(req)
	}
	if err == nil {
		fds, err = receiveDescriptors(conn)
	}
	if len(fds) > 0 {
		return conn, fds[0], nil
	}
	defer conn.Close()
	var refusal report
	if err != nil || gob.NewDecoder(conn).Decode(&refusal) != nil {
		return nil, 0, errKeeperGone
	}
	return nil, 0, refusal.err()
}

func socketPair(kind int) (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	conn, err := adoptSocket(fds[0])
	if err != nil {
		unix.Close(fds[1])
		return nil, nil, err
	}
	return conn, os.NewFile(uintptr(fds[1]), "socket"), nil
}

// adoptSocket takes over fd, even if it fails.
func adoptSocket(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// sendFiles passes files on. As os/exec does, it puts them in blocking mode.
func sendFiles(conn *net.UnixConn, files []*os.File) error {
	fds := make([]int, len(files))
	for i, f := range files {
		fds[i] = int(f.Fd())
	}
	defer runtime.KeepAlive(files)
	return sendDescriptors(conn, fds...)
}

func sendDescriptors(conn *net.UnixConn, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

func receiveDescriptors(conn *net.UnixConn) ([]int, error) {
	const intSize = 4
	rights := make([]byte, unix.CmsgSpace(maxPassed*intSize))
	n, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return nil, io.EOF
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	return unix.ParseUnixRights(&messages[0])
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
