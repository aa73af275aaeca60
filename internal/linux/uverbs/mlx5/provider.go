//go:build linux

package mlx5

import (
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
)

// maxSlots is the most blocks in a send ring, and the most WQEs in a receive ring.
const maxSlots = uverbs.ConnectXBlocks

// maxReads is the most reads and atomic operations outstanding on a QP.
const maxReads = uverbs.ConnectXReads

// Provider is that of every ConnectX.
var Provider = &uverbs.Provider{
	ABIVersion:   abi.MLX5_IB_UVERBS_ABI_VERSION,
	DriverID:     abi.RDMA_DRIVER_MLX5,
	Capabilities: abi.IB_UVERBS_DEVICE_XRC,
	MaxWR:        maxSlots, MaxSGE: uverbs.ConnectXSGEs, MaxSRQSGE: uverbs.ConnectXSRQSGEs, MaxReads: maxReads,
	Features: uverbs.Features{Paging: true, Moderation: true, ClockKHz: clockKHz, DeviceMemory: deviceMemorySize},
	// These have the provider map its rings from the device, so that they can be shared.
	Environment: []string{"MLX_QP_ALLOC_TYPE=PREFER_CONTIG", "MLX_CQ_ALLOC_TYPE=PREFER_CONTIG", "MLX_SRQ_ALLOC_TYPE=PREFER_CONTIG"},
	Open: func(c *uverbs.Context, memory int) uverbs.Rings {
		return &rings{Context: c, memory: memory, qps: map[uint32]*queuePair{}}
	},
}

// rings are those of one context.
type rings struct {
	*uverbs.Context
	// memory is the device's file, and uarMemory our mapping of the doorbell pages at its start.
	memory    int
	uarMemory []byte
	// uars is indexed by page id. It is read without the lock, and so replaced and never changed.
	uars atomic.Pointer[[]*uar]
	// polled is set once the poller watches them.
	polled atomic.Bool
	// unsure is set if a page is still to be searched for hidden doorbells, and searchDue if that is to happen now.
	unsure, searchDue atomic.Bool
	// lastSearch is when Tick last asked for a search. Only Tick uses it.
	lastSearch time.Time
	// clockPage is our mapping of the counter, if there is one. It is read without the lock.
	clockPage atomic.Pointer[[]byte]
	// greeting is the answer to the first command.
	greeting abi.Mlx5AllocUcontextResp

	qps map[uint32]*queuePair
	// listening holds the CQs that can have events.
	listening []*completionRing
	// lastNumber is that of the newest CQ.
	lastNumber uint32
	offers     offers
	devx       devx

	// This is room that one ring at a time uses.
	window  window
	recvWQE [maxRecvWQE]byte
	records recordReader
}

// Greet implements uverbs.Rings.
func (c *rings) Greet(cmd *uverbs.Command) error {
	const blueFlameSize, cacheLine = 512, 64
	req, resp := uverbs.DriverRequest[abi.Mlx5AllocUcontextReq](cmd), uverbs.DriverResponse[abi.Mlx5AllocUcontextResp](cmd)
	if req.LibCaps&abi.MLX5_LIB_CAP_DYN_UAR == 0 || req.MaxCQEVersion == 0 {
		return uverbs.Unsupported("ConnectX for an mlx5 provider older than that of rdma-core 29")
	}
	*resp = abi.Mlx5AllocUcontextResp{
		QPTabSize: uint32(c.Adapter.Quota[adapter.QPs]), BfRegSize: blueFlameSize, CacheLineSize: cacheLine,
		MaxSQDescSz: maxWQE, MaxRQDescSz: maxRecvWQE, MaxSendWQEBB: maxSlots, MaxRecvWR: maxSlots, MaxSRQRecvWR: maxSlots,
		NumPorts: uint16(c.Adapter.Info.Ports), ResponseLength: uint32(unsafe.Sizeof(*resp)),
		CQEVersion: 1, LogUARSize: 12, NumUARsPerPage: 1,
		CompMask: abi.MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY, DumpFillMkey: adapter.NullKey,
	}
	if c.startClock(); c.clockPage.Load() != nil {
		resp.CompMask |= abi.MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET
		resp.ClockInfoVersions = 1 << abi.MLX5_IB_CLOCK_INFO_V1
	}
	c.Adapter.HasNullKey, c.greeting = true, *resp
	return nil
}

// Write implements uverbs.Rings.
func (c *rings) Write(*supervisor.Call, uint64, int) (int, error) {
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	return 0, c.Explain(0, "a write", uverbs.Unsupported("commands by write; libibverbs must be built with its ioctl interface"))
}

// Anticipate implements uverbs.Rings.
func (*rings) Anticipate() {}

// Method implements uverbs.Rings.
func (c *rings) Method(cmd *uverbs.Command, object, method uint16) error {
	switch [2]uint16{object, method} {
	case [2]uint16{abi.MLX5_IB_OBJECT_UAR, abi.MLX5_IB_METHOD_UAR_OBJ_ALLOC}:
		return c.allocUAR(cmd)
	case [2]uint16{abi.MLX5_IB_OBJECT_UAR, abi.MLX5_IB_METHOD_UAR_OBJ_DESTROY}:
		return c.freeUAR(cmd)
	case [2]uint16{abi.UVERBS_OBJECT_DM, abi.UVERBS_METHOD_DM_ALLOC}:
		return c.allocDeviceMemory(cmd)
	case [2]uint16{abi.UVERBS_OBJECT_DM, abi.MLX5_IB_METHOD_DM_QUERY}:
		return c.importDeviceMemory(cmd)
	case [2]uint16{abi.UVERBS_OBJECT_DEVICE, abi.UVERBS_METHOD_QUERY_CONTEXT}:
		return c.importContext(cmd)
	case [2]uint16{abi.UVERBS_OBJECT_PD, abi.MLX5_IB_METHOD_PD_QUERY}:
		return c.importPD(cmd)
	}
	return c.devxMethod(cmd, [2]uint16{object, method})
}

// Close implements uverbs.Rings.
func (c *rings) Close() {
	c.Fabric.StopPolling(c)
	c.Fabric.Enter()
	c.uars.Store(nil)
	c.Fabric.Leave()
	c.stopClock()
	c.offers.withdrawAll()
	if c.uarMemory != nil {
		_ = unix.Munmap(c.uarMemory) // it is a whole mapping
	}
}

// nextNumber returns the number of a new CQ. It has 24 bits, and is never 0.
func (c *rings) nextNumber() uint32 {
	c.lastNumber = c.lastNumber%0xFFFFFF + 1
	return c.lastNumber
}

var pageSize = os.Getpagesize()

// checkRecord refuses a doorbell record that hardware could not reach.
func checkRecord(p *supervisor.Process, addr uint64) error {
	if _, ok := recordAt(p, addr, 1).load(); !ok || addr%8 != 0 {
		return uverbs.Refuse(unix.EFAULT, "there is no aligned doorbell record at %#x", addr)
	}
	return nil
}

func isPowerOfTwo(n uint32) bool { return n&(n-1) == 0 }
