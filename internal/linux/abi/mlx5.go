package abi

// The interface of <rdma/mlx5-abi.h> and <rdma/mlx5_user_ioctl_cmds.h>.
const (
	MLX5_IB_UVERBS_ABI_VERSION = 1

	MLX5_LIB_CAP_DYN_UAR = 2

	MLX5_QP_FLAG_SIGNATURE         = 1 << 0
	MLX5_QP_FLAG_SCATTER_CQE       = 1 << 1
	MLX5_QP_FLAG_ALLOW_SCATTER_CQE = 1 << 8
	MLX5_QP_FLAG_UAR_PAGE_INDEX    = 1 << 10

	MLX5_IB_MMAP_GET_CONTIGUOUS_PAGES = 1

	MLX5_IB_OBJECT_UAR             = 0x1008
	MLX5_IB_METHOD_UAR_OBJ_ALLOC   = 0x1000
	MLX5_IB_METHOD_UAR_OBJ_DESTROY = 0x1001

	MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE      = 0x1000
	MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET = 0x1002
	MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH = 0x1003
	MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID     = 0x1004
	MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE    = 0x1000
)

// Mlx5AllocUcontextReq is struct mlx5_ib_alloc_ucontext_req_v2.
type Mlx5AllocUcontextReq struct {
	TotalNumBfregs, NumLowLatencyBfregs, Flags, CompMask uint32
	MaxCQEVersion, _                                     uint8
	_                                                    uint16
	_                                                    uint32
	LibCaps                                              uint64
}

// Mlx5AllocUcontextResp is struct mlx5_ib_alloc_ucontext_resp.
type Mlx5AllocUcontextResp struct {
	QPTabSize, BfRegSize, TotBfregs, CacheLineSize           uint32
	MaxSQDescSz, MaxRQDescSz                                 uint16
	MaxSendWQEBB, MaxRecvWR, MaxSRQRecvWR                    uint32
	NumPorts, FlowActionFlags                                uint16
	CompMask, ResponseLength                                 uint32
	CQEVersion, CmdsSuppUHW, EthMinInline, ClockInfoVersions uint8
	HCACoreClockOffset                                       uint64
	LogUARSize, NumUARsPerPage, NumDynBfregs, DumpFillMkey   uint32
}

// Mlx5CreateCQ is struct mlx5_ib_create_cq.
type Mlx5CreateCQ struct {
	BufAddr, DBAddr             uint64
	CQESize                     uint32
	CQECompEn, CQECompResFormat uint8
	Flags, UARPageIndex, _      uint16
	_                           uint32
}

// Mlx5ResizeCQ is struct mlx5_ib_resize_cq.
type Mlx5ResizeCQ struct {
	BufAddr    uint64
	CQESize, _ uint16
	_          uint32
}

// Mlx5CreateSRQ is struct mlx5_ib_create_srq.
type Mlx5CreateSRQ struct {
	BufAddr, DBAddr   uint64
	Flags, _, Uidx, _ uint32
}

// Mlx5CreateQP is the start of struct mlx5_ib_create_qp.
type Mlx5CreateQP struct {
	BufAddr, DBAddr                                             uint64
	SQWQECount, RQWQECount, RQWQEShift, Flags, Uidx, BfregIndex uint32
}
