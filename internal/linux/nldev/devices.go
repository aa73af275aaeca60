//go:build linux

package nldev

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
)

// A Host is the adapters of one host. Its fields are set before the first request.
type Host struct {
	Fabric  interface{ Do(func()) }
	Devices []*Device
	// CM is the host's rdma_cm device.
	CM CharDevice
	// Drivers add what programs have made on an adapter. They are called with the fabric's lock.
	Drivers []func(*adapter.Adapter, *Resources)

	// mu guards the numbers of each device.
	mu sync.Mutex
}

// A Device is an adapter. Its index is its place in Host.Devices.
type Device struct {
	*adapter.Adapter
	// Capabilities are those of ibv_query_device, and DriverID tells libibverbs which provider to load.
	Capabilities uint64
	DriverID     uint32
	Verbs        CharDevice
	// MAD and SM have a device for each port, from port 1.
	MAD, SM []CharDevice

	index   uint32
	numbers numbers
}

// A CharDevice is a file in /dev/infiniband.
type CharDevice struct {
	Name         string
	Major, Minor uint32
	ABIVersion   int
}

// Add adds the host's next adapter.
func (h *Host) Add(d *Device) {
	d.index = uint32(len(h.Devices))
	h.Devices = append(h.Devices, d)
}

// serve returns the attributes of each reply to a request.
func (h *Host) serve(r *request) ([]attributes, error) {
	switch r.command {
	case abi.RDMA_NLDEV_CMD_GET:
		return h.eachDevice(r, (*Device).describe)
	case abi.RDMA_NLDEV_CMD_RES_GET:
		return h.eachDevice(r, h.summarise)
	case abi.RDMA_NLDEV_CMD_PORT_GET:
		return h.eachPort(r, describePort)
	case abi.RDMA_NLDEV_CMD_STAT_GET, abi.RDMA_NLDEV_CMD_STAT_GET_STATUS:
		return h.statistics(r)
	case abi.RDMA_NLDEV_CMD_GET_CHARDEV:
		return h.charDevice(r)
	case abi.RDMA_NLDEV_CMD_SYS_GET:
		// All network namespaces see the devices. A fork is safe, since softib finds memory by address and pins none.
		return []attributes{{{abi.RDMA_NLDEV_SYS_ATTR_NETNS_MODE, uint8(1)}, {abi.RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, uint8(1)}}}, nil
	case abi.RDMA_NLDEV_CMD_SET, abi.RDMA_NLDEV_CMD_NEWLINK, abi.RDMA_NLDEV_CMD_DELLINK, abi.RDMA_NLDEV_CMD_SYS_SET,
		abi.RDMA_NLDEV_CMD_STAT_SET, abi.RDMA_NLDEV_CMD_STAT_DEL:
		return nil, unix.EPERM
	}
	if i := slices.IndexFunc(kinds[:], func(k kind) bool { return k.command == r.command }); i >= 0 {
		return h.list(r, i)
	}
	return nil, unix.EINVAL
}

func (h *Host) device(r *request) (*Device, error) {
	if index, ok := r.number(abi.RDMA_NLDEV_ATTR_DEV_INDEX); ok && uint64(index) < uint64(len(h.Devices)) {
		return h.Devices[index], nil
	}
	return nil, unix.EINVAL
}

func (d *Device) port(r *request) (*node.Port, error) {
	if number, _ := r.number(abi.RDMA_NLDEV_ATTR_PORT_INDEX); number >= 1 && uint64(number) < uint64(len(d.Ports)) {
		return d.Ports[number], nil
	}
	return nil, unix.EINVAL
}

// reply returns the attributes that name d, and then more.
func (d *Device) reply(more ...attribute) attributes {
	return append(attributes{{abi.RDMA_NLDEV_ATTR_DEV_INDEX, d.index}, {abi.RDMA_NLDEV_ATTR_DEV_NAME, d.Info.Device}}, more...)
}

// eachDevice replies for all devices to a dump, and otherwise for the one that r names.
func (h *Host) eachDevice(r *request, describe func(*Device) attributes) (replies []attributes, err error) {
	devices := h.Devices
	if !r.dump {
		d, err := h.device(r)
		if err != nil {
			return nil, err
		}
		devices = []*Device{d}
	}
	for _, d := range devices {
		replies = append(replies, d.reply(describe(d)...))
	}
	return replies, nil
}

// eachPort replies for all ports of a device to a dump, and otherwise for the one that r names.
func (h *Host) eachPort(r *request, describe func(*node.Port) attributes) (replies []attributes, err error) {
	d, err := h.device(r)
	if err != nil {
		return nil, err
	}
	ports := d.Ports[1:]
	if !r.dump {
		p, err := d.port(r)
		if err != nil {
			return nil, err
		}
		ports = []*node.Port{p}
	}
	for _, p := range ports {
		reply := d.reply(attribute{abi.RDMA_NLDEV_ATTR_PORT_INDEX, uint32(p.Number)})
		h.Fabric.Do(func() { replies = append(replies, append(reply, describe(p)...)) })
	}
	return replies, nil
}

func (d *Device) describe() attributes {
	return attributes{
		{abi.RDMA_NLDEV_ATTR_PORT_INDEX, uint32(len(d.Ports) - 1)},
		{abi.RDMA_NLDEV_ATTR_CAP_FLAGS, d.Capabilities},
		{abi.RDMA_NLDEV_ATTR_FW_VERSION, plan.ProductOf(d.Info.Model).FirmwareVersion()},
		{abi.RDMA_NLDEV_ATTR_NODE_GUID, uint64(d.GUID)},
		{abi.RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, uint64(d.SystemGUID)},
		{abi.RDMA_NLDEV_ATTR_DEV_NODE_TYPE, uint8(abi.RDMA_NODE_IB_CA)},
		{abi.RDMA_NLDEV_ATTR_DEV_PROTOCOL, "ib"},
	}
}

// describePort names no netdev, because Linux names one only for a RoCE or iWARP port.
func describePort(p *node.Port) attributes {
	return attributes{
		{abi.RDMA_NLDEV_ATTR_CAP_FLAGS, uint64(p.Capabilities)},
		{abi.RDMA_NLDEV_ATTR_SUBNET_PREFIX, p.Prefix},
		{abi.RDMA_NLDEV_ATTR_LID, uint32(p.LID)},
		{abi.RDMA_NLDEV_ATTR_SM_LID, uint32(p.SMLID)},
		{abi.RDMA_NLDEV_ATTR_LMC, p.LMC},
		{abi.RDMA_NLDEV_ATTR_PORT_STATE, uint8(p.State)},
		{abi.RDMA_NLDEV_ATTR_PORT_PHYS_STATE, uint8(p.Physical)},
	}
}

// statistics gives a port's hw_counters. No QP has counters of its own, since binding one needs CAP_NET_ADMIN.
func (h *Host) statistics(r *request) ([]attributes, error) {
	if r.dump {
		_, err := h.device(r)
		return nil, err
	}
	return h.eachPort(r, func(p *node.Port) attributes {
		if _, ofQPs := r.number(abi.RDMA_NLDEV_ATTR_STAT_RES); ofQPs {
			return attributes{{abi.RDMA_NLDEV_ATTR_STAT_MODE, uint32(abi.RDMA_COUNTER_MODE_NONE)}}
		}
		var table attributes
		for counter := range node.HWCounters {
			detail := attribute{abi.RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, p.HW(counter)}
			if r.command == abi.RDMA_NLDEV_CMD_STAT_GET_STATUS {
				detail = attribute{abi.RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, uint32(counter)}
			}
			entry := attributes{{abi.RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, counter.String()}, detail}
			table = append(table, attribute{abi.RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY, entry})
		}
		return attributes{{abi.RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, table}}
	})
}

func (h *Host) charDevice(r *request) ([]attributes, error) {
	wanted := strings.TrimRight(string(r.values[abi.RDMA_NLDEV_ATTR_CHARDEV_TYPE]), "\x00")
	if wanted == "rdma_cm" {
		return []attributes{h.CM.describe()}, nil
	}
	d, err := h.device(r)
	if err != nil {
		return nil, err
	}
	if wanted == "uverbs" {
		return []attributes{append(d.Verbs.describe(), attribute{abi.RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, d.DriverID})}, nil
	}
	ofPorts, known := map[string][]CharDevice{"umad": d.MAD, "issm": d.SM}[wanted]
	if !known {
		return nil, unix.ENOENT
	}
	p, err := d.port(r)
	if err != nil {
		return nil, err
	}
	return []attributes{ofPorts[p.Number-1].describe()}, nil
}

func (c *CharDevice) describe() attributes {
	return attributes{
		{abi.RDMA_NLDEV_ATTR_CHARDEV, unix.Mkdev(c.Major, c.Minor)},
		{abi.RDMA_NLDEV_ATTR_CHARDEV_ABI, uint64(c.ABIVersion)},
		{abi.RDMA_NLDEV_ATTR_CHARDEV_NAME, c.Name},
	}
}
