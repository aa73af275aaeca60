//go:build linux

package supervisor

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/vfs"
)

// Host is a name and a view of the file system.
type Host struct {
	sup     *Supervisor
	name    string
	root    vfs.Overlay
	network *Network // nil for our own
	sockets Socket
	ports   Socket // nil if the kernel alone serves TCP and UDP
	// routes and routesLibrary are the arguments of ServeRouteNetlink.
	routes        Socket
	routesLibrary string
	explanations
	// mirror holds a real directory for each virtual one that a program has looked at.
	mirror string
	// mounts holds the names at which virtual files begin, such as "infiniband". An absolute path
	// with none of them can reach a virtual file only through a link.
	mounts map[string]bool
	// addedNames holds, by real directory, the names that a listing must add.
	addedNames map[string][]string
	// libraries are those that libraryLoaded is told of.
	libraries     []string
	libraryLoaded func(name string)
}

// A substitute is a real file that is read in place of another. The function gives its path.
type substitute func() (string, error)

// Mode implements vfs.Node.
func (substitute) Mode() fs.FileMode { return 0o644 }

// NewHost makes a host. It takes over root, and adds /etc/hosts and the host's name and ids to it.
func (s *Supervisor) NewHost(name string, root vfs.Overlay) *Host {
	h := &Host{
		sup:        s,
		name:       name,
		root:       root,
		mirror:     filepath.Join(s.scratch, strconv.FormatInt(s.hostCount.Add(1), 10)),
		mounts:     map[string]bool{},
		addedNames: map[string][]string{},
	}
	root.Mount("/etc/hosts", substitute(func() (string, error) { return (*s.hostsFile.Load())() }))
	mountIdentity(root, name)
	h.compareWithReal("/", root)
	return h
}

// compareWithReal compares an overlay with the real directory under it.
func (h *Host) compareWithReal(path string, dir vfs.Overlay) {
	for _, name := range dir.Names() {
		child := filepath.Join(path, name)
		_, err := os.Lstat(child)
		if err != nil {
			h.addedNames[path] = append(h.addedNames[path], name)
			dir[name] = opaque(dir[name])
		}
		if overlay, ok := dir[name].(vfs.Overlay); ok {
			h.compareWithReal(child, overlay)
		} else {
			h.mounts[name] = true
		}
	}
}

// opaque turns overlays, which have nothing under them, into plain directories.
func opaque(node vfs.Node) vfs.Node {
	overlay, ok := node.(vfs.Overlay)
	if !ok {
		return node
	}
	for name, child := range overlay {
		overlay[name] = opaque(child)
	}
	return vfs.Entries(overlay)
}

// mentionsMount reports whether path could lead from a real directory to a virtual file.
func (h *Host) mentionsMount(path []byte) bool {
	for name := range bytes.SplitSeq(path, []byte{'/'}) {
		if h.mounts[string(name)] {
			return true
		}
	}
	return false
}

func sysUname(c *Call) reply {
	var names unix.Utsname
	if unix.Uname(&names) != nil {
		return proceed
	}
	clear(names.Nodename[:])
	copy(names.Nodename[:len(names.Nodename)-1], c.session.host.name)
	// The kernel would give the machine's name, so a caller that we cannot write to gets an error.
	if errno := c.copy(unix.SYS_PROCESS_VM_WRITEV, bytesOf(&names), c.arg(0)); errno != 0 {
		return fail(errno)
	}
	return value(0)
}
