package abi

// The ioctl interface of <rdma/rdma_user_ioctl_cmds.h> and <rdma/ib_user_ioctl_cmds.h>.
const (
	RDMA_VERBS_IOCTL = 0xC0181B01

	UVERBS_OBJECT_DEVICE = 0
	UVERBS_OBJECT_CQ     = 3
	UVERBS_OBJECT_QP     = 4
	UVERBS_OBJECT_SRQ    = 5
	UVERBS_OBJECT_MR     = 7

	UVERBS_METHOD_INVOKE_WRITE  = 0 // of UVERBS_OBJECT_DEVICE
	UVERBS_METHOD_QUERY_PORT    = 2 // of UVERBS_OBJECT_DEVICE
	UVERBS_METHOD_ADVISE_MR     = 2 // of UVERBS_OBJECT_MR
	UVERBS_METHOD_REG_DMABUF_MR = 4 // of UVERBS_OBJECT_MR
	UVERBS_METHOD_CQ_DESTROY    = 1
	UVERBS_METHOD_QP_DESTROY    = 1
	UVERBS_METHOD_SRQ_DESTROY   = 1

	UVERBS_ATTR_CORE_IN   = 0
	UVERBS_ATTR_CORE_OUT  = 1
	UVERBS_ATTR_WRITE_CMD = 2
	UVERBS_ATTR_UHW_IN    = 0x1000
	UVERBS_ATTR_UHW_OUT   = 0x1001

	UVERBS_METHOD_QUERY_GID_TABLE = 5 // of UVERBS_OBJECT_DEVICE
	UVERBS_METHOD_QUERY_GID_ENTRY = 6

	UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE       = 0
	UVERBS_ATTR_QUERY_GID_TABLE_FLAGS            = 1
	UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES     = 2
	UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES = 3

	UVERBS_ATTR_QUERY_GID_ENTRY_PORT       = 0
	UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX  = 1
	UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS      = 2
	UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY = 3

	UVERBS_ATTR_QUERY_PORT_PORT_NUM = 0
	UVERBS_ATTR_QUERY_PORT_RESP     = 1
	UVERBS_ATTR_REG_DMABUF_MR_FD    = 5
	UVERBS_ATTR_DESTROY_CQ_HANDLE   = 0
	UVERBS_ATTR_DESTROY_CQ_RESP     = 1
)

// UverbsIoctlHdr is struct ib_uverbs_ioctl_hdr. Its attributes follow it.
type UverbsIoctlHdr struct {
	Length, ObjectID, MethodID, NumAttrs uint16
	_                                    uint64
	DriverID, _                          uint32
}

// UverbsAttr is struct ib_uverbs_attr. Data holds an input of up to 8 bytes
// itself, and otherwise an address.
type UverbsAttr struct {
	AttrID, Len, Flags, _ uint16
	Data                  uint64
}
