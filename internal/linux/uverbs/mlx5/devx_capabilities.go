//go:build linux

package mlx5

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/node/adapter"
)

// The pages of capabilities that state anything. In the others every capability is absent.
const (
	pageGeneral = 0
	pagePaging  = 2
	pageAtomic  = 3
)

// logMaxMessage is a ConnectX's, and UCX leaves DEVX alone if it finds another.
const logMaxMessage = 30

func log2[T int | int32 | uint32 | uint8](n T) uint64 { return uint64(max(bits.Len(uint(n)), 1) - 1) }

// queryCapabilities answers alike for the present values and for the greatest.
func (c *rings) queryCapabilities(r *request) error {
	switch page := r.out.part(0x80); r.in.get(commandOpMod) >> 1 {
	case pageGeneral:
		page.setAll(c.generalCapabilities())
	case pagePaging:
		page.setAll(pagingCapabilities)
	case pageAtomic:
		page.setAll(atomicCapabilities)
	}
	return nil
}

func (c *rings) generalCapabilities() values {
	quota := &c.Adapter.Quota
	return values{
		{0x80, 8}:   log2(maxSlots),                   // log_max_srq_sz
		{0x88, 8}:   log2(maxSlots),                   // log_max_qp_sz
		{0x9B, 5}:   log2(quota[adapter.QPs]),         // log_max_qp
		{0xAB, 5}:   log2(quota[adapter.SRQs]),        // log_max_srq
		{0xC8, 8}:   log2(adapter.MaxCompletions + 1), // log_max_cq_sz
		{0xDB, 5}:   log2(quota[adapter.CQs]),         // log_max_cq
		{0xEA, 6}:   log2(quota[adapter.Regions]),     // log_max_mkey
		{0x100, 8}:  1,                                // max_indirection
		{0x108, 1}:  1,                                // fixed_buffer_size, which is KSM keys
		{0x118, 1}:  1,                                // umr_extended_translation_offset: an on-demand region may be as large as the address space
		{0x14A, 6}:  log2(maxReads),                   // log_max_ra_req_qp
		{0x15A, 6}:  log2(maxReads),                   // log_max_ra_res_qp
		{0x1B8, 8}:  uint64(c.Adapter.Info.Ports),     // num_ports
		{0x1C3, 5}:  logMaxMessage,                    // log_max_msg
		{0x1FC, 4}:  1,                                // cqe_version
		{0x200, 1}:  1,                                // compact_address_vector
		{0x209, 1}:  1,                                // umr_indirect_mkey_disabled
		{0x215, 1}:  1,                                // sctr_data_cqe
		{0x21E, 1}:  1,                                // atomic
		{0x220, 1}:  1,                                // cq_oi
		{0x227, 1}:  1,                                // pg
		{0x23D, 3}:  0b111,                            // ud, uc, rc
		{0x258, 8}:  log2(pageSize),                   // log_pg_sz
		{0x260, 1}:  1,                                // bf
		{0x26B, 5}:  log2(2 * sendRegisterSize),       // log_bf_reg_size
		{0x290, 16}: maxWQE,                           // max_wqe_sz_sq
		{0x2B0, 16}: maxRecvWQE,                       // max_wqe_sz_rq
		{0x32B, 5}:  log2(quota[adapter.PDs]),         // log_max_pd
		{0x383, 5}:  log2(quota[adapter.SRQs]),        // log_max_rmp
		{0x3DB, 5}:  log2(maxSlots),                   // log_max_wq_sz
	}
}

// The bits of each transport are send, receive, write, read, atomic and srq_receive. Where UCX 1.22
// finds them, as on a real ConnectX, it makes its queues with verbs and only connects them with DEVX.
var pagingCapabilities = values{
	{0x80, 6}: 0b111111, // rc_odp_caps
	{0xC0, 6}: 0b100000, // ud_odp_caps
	{0xE0, 6}: 0b101111, // xrc_odp_caps
}

var atomicCapabilities = values{
	{0x40, 2}:  1,      // atomic_req_8B_endianness_mode: results of 8 bytes are in host byte order
	{0x46, 1}:  1,      // supported_atomic_req_8B_endianness_mode_1
	{0x90, 16}: 0b1111, // atomic_operations: compare and swap, fetch and add, and both with masks
	{0xB0, 16}: 4 | 8,  // atomic_size_qp
	{0xD0, 16}: 4 | 8,  // atomic_size_dc: UCX uses only the sizes in both fields, even with no DC
}
