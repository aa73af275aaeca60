//go:build linux

package uverbs

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
)

const (
	// DeviceMemoryBlock is the unit in which device memory is taken.
	DeviceMemoryBlock = 64
	// maxLogAlignment is the limit of a ConnectX, less than a page.
	maxLogAlignment = 12
)

// deviceMemory is a piece of the adapter's own memory. It is a part of the device's file, which both the program and we map.
type deviceMemory struct {
	dma.Bytes
	regions int
}

func inBlocks(size uint64) uint64 { return (size + DeviceMemoryBlock - 1) &^ (DeviceMemoryBlock - 1) }

// AllocDeviceMemory serves the part of ibv_alloc_dm that is the same for all providers. The handle
// is from 1 to the number of blocks, and offsetOf says where in the device's file its memory lies.
func (c *Context) AllocDeviceMemory(cmd *Command, offsetOf func(handle uint32) int64) (handle uint32, err error) {
	size, limit, used := cmd.Attr(abi.UVERBS_ATTR_ALLOC_DM_LENGTH).Data, c.provider.DeviceMemory, c.deviceMemoryUsed[c.Adapter]
	switch {
	case size == 0 || size > limit:
		return 0, Invalid("device memory has from 1 to %d bytes, not %d", limit, size)
	case cmd.Word(abi.UVERBS_ATTR_ALLOC_DM_ALIGNMENT) > maxLogAlignment:
		return 0, Invalid("device memory is aligned to at most %d bytes", 1<<maxLogAlignment)
	case inBlocks(size) > limit-used:
		return 0, Refuse(unix.ENOMEM, "%d bytes were asked for, and programs hold %d of the adapter's %d bytes of device memory", size, used, limit)
	}
	m := new(deviceMemory)
	handle = c.deviceMemories.add(m)
	if m.Data, err = c.MapFile(offsetOf(handle), int(size)); err != nil {
		_, _ = c.deviceMemories.destroy(handle, func(*deviceMemory) error { return nil }) // it has just been added
		return 0, err
	}
	clear(m.Data)
	if c.deviceMemoryUsed == nil {
		c.deviceMemoryUsed = map[*adapter.Adapter]uint64{}
	}
	c.deviceMemoryUsed[c.Adapter] += inBlocks(size)
	return handle, nil
}

// MapFile maps a part of the device's file.
func (c *Context) MapFile(offset int64, size int) ([]byte, error) {
	var file unix.Stat_t
	if _ = unix.Fstat(c.memory, &file); offset+int64(size) > file.Size { // it is open
		return nil, Refuse(unix.ENOMEM, "the device's memory is in a file, which the fabric's limit on file size (ulimit -f) keeps to %d KiB", file.Size>>10)
	}
	memory, err := unix.Mmap(c.memory, offset, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, Refuse(unix.ENOMEM, "the fabric cannot map the device's memory (see vm.max_map_count and ulimit -v): %v", err)
	}
	return memory, nil
}

// DeviceMemorySize returns the length of the device memory that has a handle.
func (c *Context) DeviceMemorySize(handle uint32) (int, error) {
	m, err := c.deviceMemories.find(handle)
	if err != nil {
		return 0, err
	}
	return len(m.Data), nil
}

func (c *Context) freeDeviceMemory(cmd *Command) error {
	return c.Run(cmd, "ibv_free_dm", func() error {
		_, err := c.deviceMemories.destroy(cmd.Word(abi.UVERBS_ATTR_FREE_DM_HANDLE), c.releaseDeviceMemory)
		return err
	})
}

func (c *Context) releaseDeviceMemory(m *deviceMemory) error {
	if m.regions > 0 {
		return Refuse(unix.EBUSY, "the device memory still has %d regions", m.regions)
	}
	if c.deviceMemoryUsed[c.Adapter] -= inBlocks(uint64(len(m.Data))); c.deviceMemoryUsed[c.Adapter] == 0 {
		delete(c.deviceMemoryUsed, c.Adapter)
	}
	c.Adapter.AfterCopies(func() {
		_ = unix.Munmap(m.Data) // it is a whole mapping
		m.Data = nil
	})
	return nil
}

func (c *Context) regDeviceMemory(cmd *Command) error {
	var handle, key uint32
	err := c.Run(cmd, "ibv_reg_dm_mr", func() error {
		r, err := c.newDeviceRegion(cmd)
		if err == nil {
			handle, key = c.regions.add(r), r.Key()
		}
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(cmd.SetHandle(abi.UVERBS_ATTR_REG_DM_MR_HANDLE, handle),
		cmd.WriteNumbers(Numbers{abi.UVERBS_ATTR_REG_DM_MR_RESP_LKEY: uint64(key), abi.UVERBS_ATTR_REG_DM_MR_RESP_RKEY: uint64(key)}))
}

func (c *Context) newDeviceRegion(cmd *Command) (*region, error) {
	pd, noPD := c.pds.find(cmd.Word(abi.UVERBS_ATTR_REG_DM_MR_PD_HANDLE))
	dm, err := c.deviceMemories.find(cmd.Word(abi.UVERBS_ATTR_REG_DM_MR_DM_HANDLE))
	if err = cmp.Or(noPD, err); err != nil {
		return nil, err
	}
	m := adapter.Memory{
		Space: &dm.Bytes, Addr: cmd.Attr(abi.UVERBS_ATTR_REG_DM_MR_OFFSET).Data, Len: cmd.Attr(abi.UVERBS_ATTR_REG_DM_MR_LENGTH).Data,
		Access: adapter.Access(cmd.Word(abi.UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS)),
	}
	switch size := uint64(len(dm.Data)); {
	case m.Access&(adapter.ZeroBased|adapter.OnDemand|adapter.MWBind) != adapter.ZeroBased:
		return nil, Invalid("a region of device memory is ZERO_BASED, and has neither ON_DEMAND nor MW_BIND")
	case m.Addr > size || m.Len > size-m.Addr:
		return nil, Invalid("%d bytes at offset %d do not fit in %d bytes of device memory", m.Len, m.Addr, size)
	}
	return c.register(cmd, pd, m, dm)
}
