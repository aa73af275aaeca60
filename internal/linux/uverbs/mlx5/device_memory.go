//go:build linux

package mlx5

import (
	"cmp"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

const (
	deviceMemorySize = 128 << 10
	// The provider maps device memory by a page index of 16 bits. Each handle has an equal share
	// of those pages, which is enough for the largest piece.
	pagesPerHandle = (1 << 16) / (deviceMemorySize / uverbs.DeviceMemoryBlock)
)

func firstPageOf(handle uint32) int { return int(handle-1) * pagesPerHandle }

func (c *rings) allocDeviceMemory(cmd *uverbs.Command) error {
	var handle uint32
	err := c.Run(cmd, "ibv_alloc_dm", func() (err error) {
		if cmd.Word(abi.MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE) != abi.MLX5_IB_UAPI_DM_TYPE_MEMIC {
			return uverbs.Unsupported("device memory for steering")
		}
		handle, err = c.AllocDeviceMemory(cmd, func(handle uint32) int64 { return mmapOffset(abi.MLX5_IB_MMAP_DEVICE_MEM, firstPageOf(handle)) })
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(cmd.SetHandle(abi.UVERBS_ATTR_ALLOC_DM_HANDLE, handle), cmd.WriteNumbers(uverbs.Numbers{
		abi.MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET: uint64(firstPageOf(handle) * pageSize), abi.MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX: uint64(firstPageOf(handle)),
	}))
}

func (c *rings) importDeviceMemory(cmd *uverbs.Command) error {
	handle, size := cmd.Word(abi.MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE), 0
	if err := c.Run(cmd, "ibv_import_dm", func() (err error) { size, err = c.DeviceMemorySize(handle); return err }); err != nil {
		return err
	}
	return cmd.WriteNumbers(uverbs.Numbers{
		abi.MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET: uint64(firstPageOf(handle) * pageSize), abi.MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX: uint64(firstPageOf(handle)),
		abi.MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH: uint64(size),
	})
}
