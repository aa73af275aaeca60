//go:build linux

package uverbs

import (
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/linux/abi"
)

// The limits of a ConnectX. A strict fabric holds the generic adapter to them too.
const (
	ConnectXSGEs    = 30
	ConnectXSRQSGEs = 31
	ConnectXReads   = 16
	// A send ring has at most ConnectXBlocks blocks of 64 bytes, and a request at most ConnectXRequestSize bytes.
	ConnectXBlocks      = 1 << 15
	ConnectXRequestSize = 1024
)

// forStrictFabric returns the provider that stands in for p.
func (p *Provider) forStrictFabric() *Provider {
	if p.DriverID != abi.RDMA_DRIVER_RXE {
		return p
	}
	held := *p
	held.heldToConnectX, held.MaxSGE, held.MaxSRQSGE, held.MaxReads = true, ConnectXSGEs, ConnectXSRQSGEs, ConnectXReads
	held.Capabilities &^= abi.IB_UVERBS_DEVICE_SRQ_RESIZE | abi.IB_UVERBS_DEVICE_FLUSH_GLOBAL | abi.IB_UVERBS_DEVICE_ATOMIC_WRITE
	return &held
}

// overLimit is Invalid for a size that is above the adapter's limit.
func overLimit(format string, args ...any) error {
	return RefuseAs(finding.OverLimit, unix.EINVAL, format, args...)
}

// checkSendRing refuses a QP whose send ring a ConnectX could not make. Each slot must hold the largest request.
func (p *Provider) checkSendRing(req *abi.UverbsQPInit) error {
	const block, segment, inlineHeader = 64, 16, 4
	if !p.heldToConnectX || req.Cap.MaxSendWR == 0 {
		return nil
	}
	headers := uint32(3 * block) // those that bind a memory window
	if req.QPType == abi.IB_UVERBS_QPT_UD {
		headers = block
	}
	if most := ConnectXRequestSize - headers - inlineHeader; req.Cap.MaxInlineData > most {
		return overLimit("%d bytes of inline data are more than a ConnectX's limit of %d", req.Cap.MaxInlineData, most)
	}
	payload := req.Cap.MaxSendSGE * segment
	if req.Cap.MaxInlineData > 0 {
		payload = max(payload, req.Cap.MaxInlineData+inlineHeader)
	}
	if most := ConnectXBlocks / ((headers + payload + block - 1) / block); req.Cap.MaxSendWR > most {
		return overLimit("%d send requests are more than the %d of this size that a ConnectX has room for", req.Cap.MaxSendWR, most)
	}
	return nil
}

// granted returns the size that a program is told of. The generic adapter of a strict fabric grants
// just what was asked for, so that a program which uses all it is granted stays within what is checked.
func (c *Context) granted(asked, room uint32) uint32 {
	if c.provider.heldToConnectX {
		return min(asked, room)
	}
	return room
}
