//go:build linux

package mlx5

import (
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
)

// maxUMEMs is one for each QP and CQ that an adapter can have.
const maxUMEMs = 1 << 18

// recordSize is that of a doorbell record.
const recordSize = 8

// A umem is memory that a program has registered for rings and records. Commands name it by id and offset.
type umem struct {
	process    *supervisor.Process
	addr, size uint64
	// users counts the rings and records in it.
	users int
}

func (c *rings) registerUMEM(cmd *uverbs.Command) error {
	u := &umem{process: cmd.Process, addr: cmd.Attr(abi.MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR).Data, size: cmd.Attr(abi.MLX5_IB_ATTR_DEVX_UMEM_REG_LEN).Data}
	access := adapter.Access(cmd.Attr(abi.MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS).Data)
	unmapped := cmd.CheckMemory(u.addr, u.size, access&adapter.LocalWrite != 0)
	var id uint32
	err := c.Run(cmd, "mlx5dv_devx_umem_reg", func() error {
		switch {
		case cmd.Attr(abi.MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD).AttrID != 0:
			return uverbs.Unsupported("GPU memory, nor any other dma-buf")
		case unmapped != nil:
			return unmapped
		case u.size == 0:
			return uverbs.Invalid("a UMEM cannot be empty")
		case len(c.devx.umems) == maxUMEMs:
			return uverbs.Refuse(unix.ENOMEM, "a context has at most %d UMEMs", maxUMEMs)
		}
		id = c.devx.nextID()
		c.devx.umems[id] = u
		return nil
	})
	if err == nil {
		err = cmd.Write(abi.MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, abi.Bytes(&id))
	}
	if err != nil {
		return err
	}
	return cmd.SetHandle(abi.MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, id)
}

func (c *rings) deregisterUMEM(cmd *uverbs.Command) error {
	id := uint32(cmd.Attr(abi.MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE).Data)
	switch u := c.devx.umems[id]; {
	case u == nil:
		return uverbs.Invalid("there is no UMEM %#x", id)
	case u.users > 0:
		return uverbs.Refuse(unix.EBUSY, "UMEM %#x still holds %d rings or doorbell records", id, u.users)
	}
	delete(c.devx.umems, id)
	return nil
}

// place returns the address of a ring or a record of the object that r makes.
func (c *rings) place(r *request, what string, id uint32, offset, size uint64) (addr uint64, err error) {
	u := c.devx.umems[id]
	switch {
	case u == nil:
		return 0, uverbs.Invalid("its %s is in UMEM %#x, which the context does not have", what, id)
	case u.process != r.Process:
		return 0, uverbs.Invalid("its %s is in UMEM %#x, which another process registered", what, id)
	case offset > u.size || size > u.size-offset:
		return 0, uverbs.Invalid("its %s of %d bytes at offset %d does not fit in UMEM %#x, of %d bytes", what, size, offset, id, u.size)
	}
	r.made.umems = append(r.made.umems, u)
	return u.addr + offset, nil
}
