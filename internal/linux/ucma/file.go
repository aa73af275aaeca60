//go:build linux

package ucma

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/hang"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/nldev"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/vfs"
)

// A Fabric runs a function with the engine locked.
type Fabric interface{ Do(func()) }

// The device's number, among Linux's miscellaneous ones.
const major, minor = 10, 58

// A device is one host's rdma_cm. Its state is under the fabric's lock.
type device struct {
	fabric Fabric
	host   *cma.Host
	ids    table[endpoint]
	groups table[group]
	unread int // events, in all files
	files  map[*file]hang.File
	// awaited has the services for which a request waits. Each channel is closed when the listener comes.
	awaited  map[uint64]chan struct{}
	rejected map[*supervisor.Process]rejections
}

func newDevice(fabric Fabric) *device {
	return &device{fabric: fabric, files: map[*file]hang.File{}, awaited: map[uint64]chan struct{}{}, rejected: map[*supervisor.Process]rejections{}}
}

// Mount adds the device to a host's files and its netlink. The fabric's lock is held while open is called,
// which is when a program first opens the device.
func Mount(root vfs.Overlay, netlink *nldev.Host, fabric Fabric, open func() (*cma.Host, error)) Channels {
	d := newDevice(fabric)
	netlink.CM = nldev.CharDevice{Name: "rdma_cm", Major: major, Minor: minor, ABIVersion: abi.RDMA_USER_CM_ABI_VERSION}
	netlink.Drivers = append(netlink.Drivers, d.listResources)
	root.Dir("/dev/infiniband")["rdma_cm"] = supervisor.Device{
		Major: major, Minor: minor,
		Open: func(call *supervisor.Call, descriptor *supervisor.Descriptor) (_ supervisor.File, err error) {
			f := &file{device: d, descriptor: descriptor, process: call.Process}
			fabric.Do(func() {
				if d.host, err = open(); err == nil {
					d.host.CM.Expected, f.strict = d.expectListener, d.host.CM.Ports[0].Env.Strict
					d.files[f] = descriptor.File()
				}
			})
			if err != nil {
				return nil, err
			}
			return f, nil
		},
	}
	root.Mount("/sys/class/misc/rdma_cm", vfs.Entries{
		"abi_version": vfs.Line("%d", abi.RDMA_USER_CM_ABI_VERSION),
		"dev":         vfs.Line("%d:%d", major, minor),
	})
	return Channels{d}
}

// A file is an open device: an event channel.
type file struct {
	*device
	descriptor interface{ SetReady(bool) }
	process    *supervisor.Process // that opened it
	strict     bool
	queue      []*event
	waiting    int // events in queue that have not been withdrawn
}

// maxCommand is more than the longest command.
const maxCommand = 512

// A request is one command, and its response on the way back.
type request struct {
	call *supervisor.Call
	// stack is the caller's, in a strict fabric, for the commandsWithStacks.
	stack *finding.Stack
	in    []byte
	room  int // for the response

	to       uint64
	response []byte
	// Some commands name memory or a descriptor, which are looked up before the lock is taken.
	option []byte
	other  *file
	// retryAfter, if a command sets it, gives the outcome of what it needs before it can run.
	retryAfter <-chan error
	retried    bool
}

// respond sets the response, or fails if the program has left no room for it.
func respond[T any](r *request, to uint64, v *T) error {
	if r.room < len(abi.Bytes(v)) {
		return unix.ENOSPC
	}
	r.to, r.response = to, abi.Bytes(v)
	return nil
}

func decode[T any](r *request) (*T, error) {
	cmd := new(T)
	if copy(abi.Bytes(cmd), r.in) < len(abi.Bytes(cmd)) {
		return nil, unix.EINVAL
	}
	return cmd, nil
}

// takes adapts a handler to its command's struct.
func takes[T any](handle func(*file, *request, *T) error) func(*file, *request) error {
	return func(f *file, r *request) error {
		cmd, err := decode[T](r)
		if err != nil {
			return err
		}
		return handle(f, r, cmd)
	}
}

var commands = map[uint32]func(*file, *request) error{
	abi.RDMA_USER_CM_CMD_CREATE_ID:      takes((*file).createID),
	abi.RDMA_USER_CM_CMD_DESTROY_ID:     takes((*file).destroyID),
	abi.RDMA_USER_CM_CMD_MIGRATE_ID:     takes((*file).migrateID),
	abi.RDMA_USER_CM_CMD_SET_OPTION:     takes((*file).setOption),
	abi.RDMA_USER_CM_CMD_GET_EVENT:      takes((*file).getEvent),
	abi.RDMA_USER_CM_CMD_WRITE_CM_EVENT: takes((*file).writeEvent),
	abi.RDMA_USER_CM_CMD_BIND_IP:        takes((*file).bindIP),
	abi.RDMA_USER_CM_CMD_BIND:           takes((*file).bind),
	abi.RDMA_USER_CM_CMD_RESOLVE_IP:     takes((*file).resolveIP),
	abi.RDMA_USER_CM_CMD_RESOLVE_ADDR:   takes((*file).resolveAddr),
	abi.RDMA_USER_CM_CMD_RESOLVE_ROUTE:  takes((*file).resolveRoute),
	abi.RDMA_USER_CM_CMD_QUERY_ROUTE:    takes((*file).queryRoute),
	abi.RDMA_USER_CM_CMD_QUERY:          takes((*file).query),
	abi.RDMA_USER_CM_CMD_LISTEN:         takes((*file).listen),
	abi.RDMA_USER_CM_CMD_CONNECT:        takes((*file).connect),
	abi.RDMA_USER_CM_CMD_ACCEPT:         takes((*file).accept),
	abi.RDMA_USER_CM_CMD_REJECT:         takes((*file).reject),
	abi.RDMA_USER_CM_CMD_DISCONNECT:     takes((*file).disconnect),
	abi.RDMA_USER_CM_CMD_NOTIFY:         takes((*file).notify),
	abi.RDMA_USER_CM_CMD_INIT_QP_ATTR:   takes((*file).initQPAttr),
	abi.RDMA_USER_CM_CMD_JOIN_IP_MCAST:  takes((*file).joinIP),
	abi.RDMA_USER_CM_CMD_JOIN_MCAST:     takes((*file).join),
	abi.RDMA_USER_CM_CMD_LEAVE_MCAST:    takes((*file).leave),
}

// Write implements supervisor.File.
func (f *file) Write(c *supervisor.Call, addr uint64, size int) (int, error) {
	var header abi.UcmaCmdHdr
	data := make([]byte, min(size, maxCommand))
	if err := c.Process.Read(data, addr); err != nil {
		return 0, err
	}
	n := copy(abi.Bytes(&header), data)
	if n < len(abi.Bytes(&header)) || n+int(header.In) > size {
		return 0, unix.EINVAL
	}
	handle := commands[header.Cmd]
	switch {
	case header.Cmd > abi.RDMA_USER_CM_CMD_WRITE_CM_EVENT:
		return 0, unix.EINVAL
	case handle == nil:
		return 0, unix.ENOSYS
	}
	r := request{call: c, in: data[n:min(n+int(header.In), len(data))], room: int(header.Out)}
	if f.strict && slices.Contains(commandsWithStacks, header.Cmd) {
		r.stack = c.Stack()
	}
	err := r.fetch(header.Cmd)
	if err == nil {
		err = f.run(handle, &r)
	}
	if err == nil && r.response != nil {
		err = c.Process.Write(r.response, r.to)
	}
	if err != nil {
		return 0, err
	}
	return size, nil
}

// maxWait is longer than the subnet administrator is given to answer, unless the fabric has stopped.
const maxWait = time.Minute

func (f *file) run(handle func(*file, *request) error, r *request) (err error) {
	f.fabric.Do(func() { err = handle(f, r) })
	if r.retryAfter != nil {
		r.call.Long()
		select {
		case err = <-r.retryAfter:
		case <-time.After(maxWait):
			err = unix.ETIMEDOUT
		}
		if r.retried = true; err == nil {
			f.fabric.Do(func() { err = handle(f, r) })
		}
	}
	if errors.Is(err, cma.ErrWildcardInUse) {
		return unix.EADDRNOTAVAIL // as Linux's rdma_cm says, unlike its sockets
	}
	return err
}

// maxOption is room for the six paths that librdmacm can pass.
const maxOption = 1024

// fetch looks up what a command names in its caller.
func (r *request) fetch(command uint32) error {
	switch command {
	case abi.RDMA_USER_CM_CMD_SET_OPTION:
		cmd, err := decode[abi.UcmaSetOption](r)
		if err != nil || cmd.OptLen > maxOption {
			return unix.EINVAL
		}
		r.option = make([]byte, cmd.OptLen)
		return r.call.Process.Read(r.option, cmd.OptVal)
	case abi.RDMA_USER_CM_CMD_MIGRATE_ID:
		cmd, err := decode[abi.UcmaQuery](r)
		if err != nil {
			return err
		}
		if r.other, _ = r.call.File(int(cmd.Option)).(*file); r.other == nil {
			return unix.ENOENT
		}
	}
	return nil
}

// Read implements supervisor.File.
func (*file) Read(*supervisor.Call, uint64, int) (int, error) { return 0, unix.EINVAL }

// Ioctl implements supervisor.File.
func (*file) Ioctl(*supervisor.Call, uint32, uint64) (int, error) { return 0, unix.ENOTTY }

// Close implements supervisor.File. The peers of the file's connections are told.
func (f *file) Close() {
	f.fabric.Do(func() {
		delete(f.files, f)
		for _, e := range f.ids.slots {
			if e != nil && e.file == f {
				e.destroy()
			}
		}
	})
}
