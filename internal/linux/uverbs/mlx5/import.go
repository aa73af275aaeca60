//go:build linux

package mlx5

import (
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// importContext repeats the answer that the context's first command got.
func (c *rings) importContext(cmd *uverbs.Command) error {
	var greeting abi.Mlx5AllocUcontextResp
	if err := c.Import(cmd, func() { greeting = c.greeting }); err != nil {
		return err
	}
	return cmd.Write(abi.MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, abi.Bytes(&greeting))
}

// importPD returns a domain's number, which is its handle.
func (c *rings) importPD(cmd *uverbs.Command) error {
	handle := cmd.Word(abi.MLX5_IB_ATTR_QUERY_PD_HANDLE)
	if err := c.CheckPD(cmd, handle); err != nil {
		return err
	}
	return cmd.Write(abi.MLX5_IB_ATTR_QUERY_PD_RESP_PDN, abi.Bytes(&handle))
}
