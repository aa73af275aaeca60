package abi

// The commands of <rdma/ib_user_verbs.h>.
const (
	IB_USER_VERBS_ABI_VERSION = 6

	IB_USER_VERBS_CMD_GET_CONTEXT         = 0
	IB_USER_VERBS_CMD_QUERY_DEVICE        = 1
	IB_USER_VERBS_CMD_QUERY_PORT          = 2
	IB_USER_VERBS_CMD_ALLOC_PD            = 3
	IB_USER_VERBS_CMD_DEALLOC_PD          = 4
	IB_USER_VERBS_CMD_CREATE_AH           = 5
	IB_USER_VERBS_CMD_DESTROY_AH          = 8
	IB_USER_VERBS_CMD_REG_MR              = 9
	IB_USER_VERBS_CMD_DEREG_MR            = 13
	IB_USER_VERBS_CMD_ALLOC_MW            = 14
	IB_USER_VERBS_CMD_DEALLOC_MW          = 16
	IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL = 17
	IB_USER_VERBS_CMD_CREATE_CQ           = 18
	IB_USER_VERBS_CMD_RESIZE_CQ           = 19
	IB_USER_VERBS_CMD_DESTROY_CQ          = 20
	IB_USER_VERBS_CMD_REQ_NOTIFY_CQ       = 23
	IB_USER_VERBS_CMD_CREATE_QP           = 24
	IB_USER_VERBS_CMD_QUERY_QP            = 25
	IB_USER_VERBS_CMD_MODIFY_QP           = 26
	IB_USER_VERBS_CMD_DESTROY_QP          = 27
	IB_USER_VERBS_CMD_POST_SEND           = 28
	IB_USER_VERBS_CMD_ATTACH_MCAST        = 30
	IB_USER_VERBS_CMD_DETACH_MCAST        = 31
	IB_USER_VERBS_CMD_CREATE_SRQ          = 32
	IB_USER_VERBS_CMD_MODIFY_SRQ          = 33
	IB_USER_VERBS_CMD_QUERY_SRQ           = 34
	IB_USER_VERBS_CMD_DESTROY_SRQ         = 35
	IB_USER_VERBS_CMD_OPEN_XRCD           = 37
	IB_USER_VERBS_CMD_CLOSE_XRCD          = 38
	IB_USER_VERBS_CMD_CREATE_XSRQ         = 39
	IB_USER_VERBS_CMD_OPEN_QP             = 40

	IB_USER_VERBS_CMD_FLAG_EXTENDED = 0x80000000
)

// Bits of UverbsQueryDeviceResp.DeviceCapFlags and of its extension.
const (
	IB_UVERBS_DEVICE_BAD_PKEY_CNTR      = 1 << 1
	IB_UVERBS_DEVICE_BAD_QKEY_CNTR      = 1 << 2
	IB_UVERBS_DEVICE_AUTO_PATH_MIG      = 1 << 4
	IB_UVERBS_DEVICE_CURR_QP_STATE_MOD  = 1 << 7
	IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT  = 1 << 10
	IB_UVERBS_DEVICE_SYS_IMAGE_GUID     = 1 << 11
	IB_UVERBS_DEVICE_RC_RNR_NAK_GEN     = 1 << 12
	IB_UVERBS_DEVICE_SRQ_RESIZE         = 1 << 13
	IB_UVERBS_DEVICE_MEM_WINDOW         = 1 << 17
	IB_UVERBS_DEVICE_XRC                = 1 << 20
	IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS = 1 << 21
	IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B = 1 << 24
	IB_UVERBS_DEVICE_FLUSH_GLOBAL       = 1 << 38
	IB_UVERBS_DEVICE_ATOMIC_WRITE       = 1 << 40
)

// Values in other fields of the commands.
const (
	IB_ATOMIC_HCA            = 1
	IB_LINK_LAYER_INFINIBAND = 1

	IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN = 1 << 1

	IB_UVERBS_QPT_RC = 2
	IB_UVERBS_QPT_UC = 3
	IB_UVERBS_QPT_UD = 4

	IB_UVERBS_QPT_XRC_INI = 9
	IB_UVERBS_QPT_XRC_TGT = 10

	IB_UVERBS_SRQT_BASIC = 0
	IB_UVERBS_SRQT_XRC   = 1
	IB_SRQ_MAX_WR        = 1 << 0
	IB_SRQ_LIMIT         = 1 << 1
)

// UverbsCmdHdr is struct ib_uverbs_cmd_hdr, which begins a command sent by write.
type UverbsCmdHdr struct {
	Command           uint32
	InWords, OutWords uint16
}

// UverbsAsyncEventDesc is struct ib_uverbs_async_event_desc.
type UverbsAsyncEventDesc struct {
	Element   uint64
	EventType uint32
	_         uint32
}

// UverbsResponse is each request that holds only the address of its response.
type UverbsResponse struct{ Response uint64 }

// UverbsHandle is each request or response that holds only a handle or a descriptor.
type UverbsHandle struct{ Handle uint32 }

// UverbsObject is each request that holds the address of its response, a handle
// and one argument, such as struct ib_uverbs_destroy_qp and ib_uverbs_resize_cq.
type UverbsObject struct {
	Response uint64
	Handle   uint32
	Arg      uint32
}

// UverbsExResp ends the response of an extended command.
type UverbsExResp struct{ CompMask, ResponseLength uint32 }

// UverbsGetContextResp is struct ib_uverbs_get_context_resp.
type UverbsGetContextResp struct{ AsyncFD, NumCompVectors uint32 }

// UverbsQueryDeviceResp is struct ib_uverbs_query_device_resp.
type UverbsQueryDeviceResp struct {
	FwVer                                                uint64
	NodeGUID, SysImageGUID                               [8]byte
	MaxMRSize, PageSizeCap                               uint64
	VendorID, VendorPartID, HwVer                        uint32
	MaxQP, MaxQPWR, DeviceCapFlags, MaxSGE, MaxSGERd     uint32
	MaxCQ, MaxCQE, MaxMR, MaxPD                          uint32
	MaxQPRdAtom, MaxEERdAtom, MaxResRdAtom               uint32
	MaxQPInitRdAtom, MaxEEInitRdAtom, AtomicCap          uint32
	MaxEE, MaxRDD, MaxMW, MaxRawIPv6QP, MaxRawEthyQP     uint32
	MaxMcastGrp, MaxMcastQPAttach, MaxTotalMcastQPAttach uint32
	MaxAH, MaxFMR, MaxMapPerFMR                          uint32
	MaxSRQ, MaxSRQWR, MaxSRQSGE                          uint32
	MaxPKeys                                             uint16
	LocalCAAckDelay, PhysPortCnt                         uint8
	_                                                    [4]byte
}

// UverbsExQueryDevice is struct ib_uverbs_ex_query_device.
type UverbsExQueryDevice struct{ CompMask, Reserved uint32 }

// UverbsExQueryDeviceResp is struct ib_uverbs_ex_query_device_resp, as far as
// device_cap_flags_ex. What follows describes Ethernet and vendors' offloads.
type UverbsExQueryDeviceResp struct {
	Base UverbsQueryDeviceResp
	UverbsExResp
	ODPCaps                                     UverbsODPCaps
	TimestampMask, HCACoreClock                 uint64
	DeviceCapFlagsEx                            uint64
	_                                           [12]uint32 // the capabilities of RSS, raw packets and tag matching
	MaxCQModerationCount, MaxCQModerationPeriod uint16
	_                                           uint32
	MaxDMSize                                   uint64
	XRCODPCaps, _                               uint32
}

// UverbsQueryPort is struct ib_uverbs_query_port.
type UverbsQueryPort struct {
	Response uint64
	PortNum  uint8
	_        [7]byte
}

// UverbsQueryPortResp is struct ib_uverbs_query_port_resp.
type UverbsQueryPortResp struct {
	PortCapFlags, MaxMsgSz               uint32
	BadPKeyCntr, QKeyViolCntr, GIDTblLen uint32
	PKeyTblLen, LID, SMLID               uint16
	State, MaxMTU, ActiveMTU, LMC        uint8
	MaxVLNum, SMSL, SubnetTimeout        uint8
	InitTypeReply                        uint8
	ActiveWidth, ActiveSpeed, PhysState  uint8
	LinkLayer, Flags                     uint8
	_                                    uint8
}

// UverbsGIDEntry is struct ib_uverbs_gid_entry. On InfiniBand its type and its interface are 0.
type UverbsGIDEntry struct {
	GID                    [16]byte
	GIDIndex, PortNum      uint32
	GIDType, NetdevIfindex uint32
}

// UverbsQueryPortRespEx is struct ib_uverbs_query_port_resp_ex.
type UverbsQueryPortRespEx struct {
	Legacy        UverbsQueryPortResp
	PortCapFlags2 uint16
	_             [2]byte
	ActiveSpeedEx uint32
}

// UverbsRegMR is struct ib_uverbs_reg_mr.
type UverbsRegMR struct {
	Response, Start, Length, HCAVA uint64
	PDHandle, AccessFlags          uint32
}

// UverbsRegMRResp is struct ib_uverbs_reg_mr_resp.
type UverbsRegMRResp struct{ MRHandle, LKey, RKey uint32 }

// UverbsAllocMW is struct ib_uverbs_alloc_mw.
type UverbsAllocMW struct {
	Response uint64
	PDHandle uint32
	MWType   uint8
	_        [3]byte
}

// UverbsAllocMWResp is struct ib_uverbs_alloc_mw_resp.
type UverbsAllocMWResp struct{ MWHandle, RKey uint32 }
