package abi

// UverbsCQInit is what struct ib_uverbs_create_cq and its extension share.
type UverbsCQInit struct {
	UserHandle      uint64
	CQE, CompVector uint32
	CompChannel     int32
	CompMask        uint32 // reserved in the plain command
}

// UverbsCreateCQ is struct ib_uverbs_create_cq.
type UverbsCreateCQ struct {
	Response uint64
	UverbsCQInit
}

// UverbsExCreateCQ is struct ib_uverbs_ex_create_cq.
type UverbsExCreateCQ struct {
	UverbsCQInit
	Flags, Reserved uint32
}

// UverbsCreateCQResp is struct ib_uverbs_create_cq_resp.
type UverbsCreateCQResp struct{ CQHandle, CQE uint32 }

// UverbsExCreateCQResp is struct ib_uverbs_ex_create_cq_resp.
type UverbsExCreateCQResp struct {
	Base UverbsCreateCQResp
	UverbsExResp
}

// UverbsResizeCQResp is struct ib_uverbs_resize_cq_resp.
type UverbsResizeCQResp struct{ CQE, _ uint32 }

// UverbsReqNotifyCQ is struct ib_uverbs_req_notify_cq.
type UverbsReqNotifyCQ struct{ CQHandle, SolicitedOnly uint32 }

// UverbsDestroyCQResp is struct ib_uverbs_destroy_cq_resp.
type UverbsDestroyCQResp struct{ CompEventsReported, AsyncEventsReported uint32 }

// UverbsDestroyResp is struct ib_uverbs_destroy_qp_resp and ib_uverbs_destroy_srq_resp.
type UverbsDestroyResp struct{ EventsReported uint32 }

// UverbsWC is struct ib_uverbs_wc.
type UverbsWC struct {
	WRID                               uint64
	Status, Opcode, VendorErr, ByteLen uint32
	Ex                                 [4]byte // big-endian immediate data, or a native R_Key
	QPNum, SrcQP, WCFlags              uint32
	PKeyIndex, SLID                    uint16
	SL, DLIDPathBits, PortNum          uint8
	_                                  uint8
}

// UverbsGlobalRoute is struct ib_uverbs_global_route.
type UverbsGlobalRoute struct {
	DGID                              [16]byte
	FlowLabel                         uint32
	SGIDIndex, HopLimit, TrafficClass uint8
	_                                 uint8
}

// UverbsAHAttr is struct ib_uverbs_ah_attr.
type UverbsAHAttr struct {
	GRH                         UverbsGlobalRoute
	DLID                        uint16
	SL, SrcPathBits, StaticRate uint8
	IsGlobal, PortNum           uint8
	_                           uint8
}

// UverbsCreateAH is struct ib_uverbs_create_ah.
type UverbsCreateAH struct {
	Response, UserHandle uint64
	PDHandle, _          uint32
	Attr                 UverbsAHAttr
}

// UverbsQPCap is the five sizes of a queue pair, which several structs hold.
type UverbsQPCap struct{ MaxSendWR, MaxRecvWR, MaxSendSGE, MaxRecvSGE, MaxInlineData uint32 }

// UverbsQPInit is what struct ib_uverbs_create_qp and its extension share.
type UverbsQPInit struct {
	UserHandle                                      uint64
	PDHandle, SendCQHandle, RecvCQHandle, SRQHandle uint32
	Cap                                             UverbsQPCap
	SQSigAll, QPType, IsSRQ                         uint8
	_                                               uint8
}

// UverbsCreateQP is struct ib_uverbs_create_qp.
type UverbsCreateQP struct {
	Response uint64
	UverbsQPInit
}

// UverbsExCreateQP is struct ib_uverbs_ex_create_qp.
type UverbsExCreateQP struct {
	UverbsQPInit
	CompMask, CreateFlags, RWQIndTblHandle, SourceQPN uint32
}

// UverbsCreateQPResp is struct ib_uverbs_create_qp_resp.
type UverbsCreateQPResp struct {
	QPHandle, QPN uint32
	Cap           UverbsQPCap
	_             uint32
}

// UverbsExCreateQPResp is struct ib_uverbs_ex_create_qp_resp.
type UverbsExCreateQPResp struct {
	Base UverbsCreateQPResp
	UverbsExResp
}

// UverbsQPDest is struct ib_uverbs_qp_dest.
type UverbsQPDest struct {
	DGID                                       [16]byte
	FlowLabel                                  uint32
	DLID, _                                    uint16
	SGIDIndex, HopLimit, TrafficClass, SL      uint8
	SrcPathBits, StaticRate, IsGlobal, PortNum uint8
}

// UverbsQPFields is what the structs of modify_qp and query_qp share.
type UverbsQPFields struct {
	QKey, RQPSN, SQPSN, DestQPNum, QPAccessFlags uint32
	PKeyIndex, AltPKeyIndex                      uint16
	QPState, CurQPState, PathMTU, PathMigState   uint8
	Drain                                        uint8 // en_sqd_async_notify, or sq_draining
	MaxRdAtomic, MaxDestRdAtomic, MinRNRTimer    uint8
	PortNum, Timeout, RetryCnt, RNRRetry         uint8
	AltPortNum, AltTimeout                       uint8
	SQSigAll                                     uint8 // reserved in modify_qp
	_                                            uint8
}

// UverbsModifyQP is struct ib_uverbs_modify_qp.
type UverbsModifyQP struct {
	Dest, AltDest      UverbsQPDest
	QPHandle, AttrMask uint32
	UverbsQPFields
}

// UverbsQueryQPResp is struct ib_uverbs_query_qp_resp.
type UverbsQueryQPResp struct {
	Dest, AltDest UverbsQPDest
	Cap           UverbsQPCap
	UverbsQPFields
	_ [4]byte
}

// UverbsPostSend is struct ib_uverbs_post_send behind its header. With no work
// request in it, it is rxe's doorbell.
type UverbsPostSend struct {
	Hdr                                  UverbsCmdHdr
	Response                             uint64
	QPHandle, WRCount, SGECount, WQESize uint32
}

// UverbsMcast is struct ib_uverbs_attach_mcast and ib_uverbs_detach_mcast.
type UverbsMcast struct {
	GID      [16]byte
	QPHandle uint32
	MLID, _  uint16
}

// UverbsSRQAttr is the three sizes of a shared receive queue.
type UverbsSRQAttr struct{ MaxWR, MaxSGE, SRQLimit uint32 }

// UverbsCreateSRQ is struct ib_uverbs_create_srq.
type UverbsCreateSRQ struct {
	Response, UserHandle uint64
	PDHandle             uint32
	UverbsSRQAttr
}

// UverbsCreateXSRQ is struct ib_uverbs_create_xsrq.
type UverbsCreateXSRQ struct {
	Response, UserHandle uint64
	SRQType, PDHandle    uint32
	UverbsSRQAttr
	MaxNumTags, XRCDHandle, CQHandle uint32
}

// UverbsOpenXRCD is struct ib_uverbs_open_xrcd.
type UverbsOpenXRCD struct {
	Response uint64
	FD       int32
	OFlags   uint32
}

// UverbsOpenQP is struct ib_uverbs_open_qp. Its PDHandle is that of an XRC domain.
type UverbsOpenQP struct {
	Response, UserHandle uint64
	PDHandle, QPN        uint32
	QPType               uint8
	_                    [7]uint8
}

// UverbsCreateSRQResp is struct ib_uverbs_create_srq_resp.
type UverbsCreateSRQResp struct{ SRQHandle, MaxWR, MaxSGE, SRQN uint32 }

// UverbsModifySRQ is struct ib_uverbs_modify_srq.
type UverbsModifySRQ struct{ SRQHandle, AttrMask, MaxWR, SRQLimit uint32 }

// UverbsQuerySRQResp is struct ib_uverbs_query_srq_resp.
type UverbsQuerySRQResp struct {
	UverbsSRQAttr
	_ uint32
}
