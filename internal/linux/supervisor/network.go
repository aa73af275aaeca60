//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Network is a network namespace. Only the keeper may be able to enter it, so we
// reach it through descriptors that the keeper opens there.
type Network struct {
	keeper *keeperLink
	file   *os.File
}

// An openOrder asks for a file or, with no Path, a socket.
type openOrder struct {
	Path                   string
	Flags                  int
	Domain, Type, Protocol int
}

// NewNetwork makes a namespace with nothing but a loopback interface, which is down.
// It needs Config.Networks.
func (s *Supervisor) NewNetwork() (*Network, error) {
	fd, err := s.keeper.open(request{NewNetwork: true, Open: &openOrder{Path: "/proc/thread-self/ns/net"}})
	if err != nil {
		return nil, err
	}
	return &Network{s.keeper, os.NewFile(uintptr(fd), "network")}, nil
}

// Open opens a file from within the namespace, such as /dev/net/tun or one in /proc/sys/net.
func (n *Network) Open(path string, flags int) (int, error) {
	return n.keeper.open(request{InNetwork: true, Open: &openOrder{Path: path, Flags: flags}}, n.file)
}

// Socket makes a socket in the namespace.
func (n *Network) Socket(domain, kind, protocol int) (int, error) {
	return n.keeper.open(request{InNetwork: true, Open: &openOrder{Domain: domain, Type: kind, Protocol: protocol}}, n.file)
}

// Close lets the namespace go, once nothing else uses it.
func (n *Network) Close() error { return n.file.Close() }

// Join makes the host's programs run in a namespace. It is called before the first starts.
func (h *Host) Join(n *Network) { h.network = n }

func (k *keeperLink) open(req request, files ...*os.File) (int, error) {
	conn, fd, err := k.ask(req, files...)
	if err != nil {
		return 0, err
	}
	conn.Close()
	return fd, nil
}

func (o *openOrder) open() (int, error) {
	if o.Path == "" {
		fd, err := unix.Socket(o.Domain, o.Type|unix.SOCK_CLOEXEC, o.Protocol)
		return fd, os.NewSyscallError("socket", err)
	}
	fd, err := unix.Open(o.Path, o.Flags|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: o.Path, Err: err}
	}
	return fd, nil
}

// enterNetwork moves the calling thread to the namespace that r asks for. An existing
// one is the last of files.
func (r request) enterNetwork(files []int) error {
	switch {
	case r.NewNetwork:
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return explainNamespace(err)
		}
	case r.InNetwork && len(files) == 0:
		return unix.EMFILE
	case r.InNetwork:
		if err := unix.Setns(files[len(files)-1], unix.CLONE_NEWNET); err != nil {
			return explainNamespace(err)
		}
		// Programs may run their network, but need no more than that.
		return unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_LOWER, unix.CAP_SYS_ADMIN, 0, 0)
	}
	return nil
}

// allowNetworks starts the keeper in a user namespace, unless it can make network
// namespaces as it is. It keeps its user id there, as do programs.
func allowNetworks(attr *syscall.SysProcAttr) {
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN
	var have [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &have[0])
	if err == nil && os.Geteuid() == 0 && have[0].Effective&needed == needed {
		return
	}
	attr.Cloneflags = unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE}
}

// A namespaceError does not wrap its cause, which would read as a fault of the program to be run.
type namespaceError struct{ cause error }

func (e namespaceError) Error() string {
	return fmt.Sprintf("this system does not let us make namespaces (%v), so hosts cannot be isolated; %s", e.cause, namespaceRemedy())
}

func explainNamespace(err error) error {
	var errno unix.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	return namespaceError{err}
}

func namespaceRemedy() string {
	switch {
	case sysctl("user/max_user_namespaces") == "0":
		return "as root, run: sysctl user.max_user_namespaces=15000"
	case sysctl("user/max_net_namespaces") == "0":
		return "as root, run: sysctl user.max_net_namespaces=15000"
	case sysctl("kernel/unprivileged_userns_clone") == "0":
		return "as root, run: sysctl kernel.unprivileged_userns_clone=1"
	case sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "as root, run: sysctl kernel.apparmor_restrict_unprivileged_userns=0"
	}
	return "in a container, start it with --security-opt seccomp=unconfined --security-opt apparmor=unconfined; otherwise run as root"
}
