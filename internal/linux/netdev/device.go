//go:build linux

package netdev

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/netqp"
)

// A Kind is a kind of interface.
type Kind uint16

// The kinds. Their values are the link types.
const (
	// Ethernet is a TAP, which carries frames.
	Ethernet Kind = unix.ARPHRD_ETHER
	// InfiniBand is a TUN, which carries IP packets. Linux gives it no hardware address, so
	// ShowIPoIB adds one to what programs read.
	InfiniBand Kind = unix.ARPHRD_INFINIBAND
)

// A Device is our end of an interface. The interface goes when it is closed.
type Device struct {
	Index int
	// Name is the one that it was made with. A program may have changed it since.
	Name  string
	file  *os.File
	tasks *deferred.Queue
	raw   syscall.RawConn
	// linkLen is what comes before an IP packet.
	linkLen int

	mu     sync.Mutex
	outbox []*netqp.Packet
	held   bool

	// writer empties the outbox. What follows belongs to it.
	writer deferred.Task
	spare  []*netqp.Packet
	pieces [][]byte
}

// NewDevice makes an interface, which is down. Its writes are run by tasks.
func (n *Namespace) NewDevice(tasks *deferred.Queue, name string, kind Kind) (*Device, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, fmt.Errorf("the interface name %q is longer than %d bytes", name, unix.IFNAMSIZ-1)
	}
	fd, err := n.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("cannot make %s: %s; %s", name, err.Error(), supervisor.TUNRemedy)
	}
	mode, linkLen := uint16(unix.IFF_TUN), 0
	if kind == Ethernet {
		mode, linkLen = unix.IFF_TAP, ether.HeaderLen
	}
	request.SetUint16(mode | unix.IFF_NO_PI | unix.IFF_TUN_EXCL | unix.IFF_VNET_HDR)
	if err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request); errors.Is(err, unix.EBUSY) {
		err = errors.New("there is already an interface of that name")
	}
	if err == nil {
		err = errors.Join(unix.IoctlSetInt(fd, unix.TUNSETLINK, int(kind)), unix.IoctlSetInt(fd, unix.TUNSETOFFLOAD, offloads))
	}
	if err == nil {
		err = n.findIndex(request)
	}
	if err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("cannot make %s: %w", name, err)
	}
	d := &Device{Index: int(request.Uint32()), Name: name, file: os.NewFile(uintptr(fd), name), tasks: tasks, linkLen: linkLen}
	d.writer.Run = d.flush
	d.raw, err = d.file.SyscallConn()
	return d, err
}

func (n *Namespace) findIndex(request *unix.Ifreq) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return unix.IoctlIfreq(n.route, unix.SIOCGIFINDEX, request)
}

// Start has input called, on a goroutine of the device's, with the packets of each read. It must not keep the list.
func (d *Device) Start(input func([]*netqp.Packet)) {
	go func() {
		var packets []*netqp.Packet
		buffer := netqp.NewPacket(netqp.MaxPacket)
		for {
			size, err := d.file.Read(buffer.Data)
			if err != nil {
				return
			}
			var used bool
			if packets, used = d.unpack(packets[:0], buffer, size); used {
				buffer = netqp.NewPacket(netqp.MaxPacket)
			}
			input(packets)
		}
	}()
}

// SetCarrier says whether the interface has a link.
func (d *Device) SetCarrier(on bool) error {
	value := 0
	if on {
		value = 1
	}
	var failure error
	err := d.raw.Control(func(fd uintptr) { failure = unix.IoctlSetPointerInt(int(fd), unix.TUNSETCARRIER, value) })
	return errors.Join(err, failure)
}

// Close removes the interface. A packet that has been read may still reach input.
func (d *Device) Close() error { return d.file.Close() }
