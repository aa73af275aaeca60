//go:build linux

package mlx5

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/linux/abi"
	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"
)

func TestLimitOfUMEMs(t *testing.T) {
	const last = 10
	most, p := limitstest.Most("DEVX UMEMs", "262,144"), newDEVXProgram(t)
	for len(p.devx.umems) < most-last { // registering each would take seconds
		p.devx.umems[p.devx.nextID()] = new(umem)
	}
	register := func(int) error {
		_, err := p.ioctl(method{abi.MLX5_IB_OBJECT_DEVX_UMEM, abi.MLX5_IB_METHOD_DEVX_UMEM_REG},
			abi.UverbsAttr{}, abi.UverbsAttr{Data: ut.AddressOf(p.memory)}, abi.UverbsAttr{Data: recordSize})
		return err
	}
	limitstest.Fill(t, last, unix.ENOMEM.Error(), register)
	_, err := p.ioctl(method{abi.MLX5_IB_OBJECT_DEVX_UMEM, abi.MLX5_IB_METHOD_DEVX_UMEM_DEREG}, abi.UverbsAttr{Data: uint64(p.umem)})
	ut.Must(t, err)
	ut.Must(t, register(0))
}
