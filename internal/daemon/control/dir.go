package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/softib/softib/internal/api"
)

// DirVariable is the environment variable that selects an instance.
const DirVariable = "SOFTIB_DIR"

const socketName = "control.sock"

// ErrNotRunning says that no instance answers in the directory.
var ErrNotRunning = errors.New("no fabric is running")

// Dir returns the directory of the instance that the environment selects.
func Dir() string {
	if dir := os.Getenv(DirVariable); dir != "" {
		if abs, err := filepath.Abs(dir); err == nil {
			return abs
		}
		return dir
	}
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); runtime != "" {
		return filepath.Join(runtime, "softib")
	}
	return filepath.Join(os.TempDir(), "softib-"+strconv.Itoa(os.Getuid()))
}

// MakeDir creates an instance's directory if need be, and makes it private.
func MakeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("%w; set %s to a directory that you can write", err, DirVariable)
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if !ownedByUser(info) || info.Mode()&fs.ModeSticky != 0 {
		return fmt.Errorf("%s is shared, or belongs to another user; set %s to a directory of your own", dir, DirVariable)
	}
	return os.Chmod(dir, 0o700) //nolint:gosec // a directory needs its search bit
}

// A Listener accepts only connections from the instance's own user.
type Listener struct {
	*net.UnixListener
	dir  string
	lock *os.File
}

// Listen claims dir. A socket left by an instance that was killed is replaced.
func Listen(dir string) (*Listener, error) {
	if err := MakeDir(dir); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	l := &Listener{dir: dir, lock: lock}
	if !claim(lock) {
		err = fmt.Errorf("a fabric is already running in %s; end it with \"softib down\", or set %s to another directory", dir, DirVariable)
	} else if err = removeDeadSocket(lock); err == nil {
		l.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socketPath(lock), Net: "unix"})
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return l, nil
}

// removeDeadSocket makes way for the control socket, and removes nothing that someone could miss.
func removeDeadSocket(dir *os.File) error {
	path := filepath.Join(dir.Name(), socketName)
	info, err := os.Lstat(path)
	if err != nil {
		return nil //nolint:nilerr // if it is there after all, listening says so
	}
	conn, err := net.Dial("unix", socketPath(dir))
	if err == nil {
		conn.Close()
	}
	if info.Mode().Type() != fs.ModeSocket || !errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("%s is in the way of the fabric's socket; move it, or set %s to another directory", path, DirVariable)
	}
	return os.Remove(path)
}

// Accept drops the connections of other users.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if CheckPeer(conn) == nil {
			return conn, nil
		}
		conn.Close()
	}
}

// Release lets another instance claim the directory.
func (l *Listener) Release() error {
	l.Close()
	return l.lock.Close()
}

// NewClient returns a client of the fabric that runs in dir.
func NewClient(dir string) *api.Client {
	return &api.Client{Dial: func(ctx context.Context) (net.Conn, error) { return dialControl(ctx, dir) }}
}

func dialControl(ctx context.Context, dir string) (net.Conn, error) {
	conn, err := dialIn(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w in %s; start one with \"softib up -d\"", ErrNotRunning, dir)
	}
	return conn, err
}

func dialIn(ctx context.Context, dir string) (net.Conn, error) {
	open, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer open.Close()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socketPath(open))
	if err != nil {
		return nil, err
	}
	if err := CheckPeer(conn.(*net.UnixConn)); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the fabric in %s: %w", dir, err)
	}
	return conn, nil
}
