//go:build linux

package uverbs

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
)

// Features are what only some models have. The zero value has none.
type Features struct {
	Paging, Moderation bool
	// ClockKHz is the rate of the clock by which the provider stamps completions.
	ClockKHz uint64
	// DeviceMemory is how many bytes of its own an adapter has for programs.
	DeviceMemory uint64
}

// onlyOnConnectX refuses a feature that the generic adapter lacks.
func onlyOnConnectX(what string) error {
	return Refuse(unix.EOPNOTSUPP, "the generic adapter has no %s; a ConnectX has (--adapter connectx6)", what)
}

var errNoPaging = onlyOnConnectX("on-demand paging")

// state fills in the part of a device's attributes that tells of the features.
func (f *Features) state(resp *abi.UverbsExQueryDeviceResp) {
	if f.Paging {
		const rdma = abi.IB_ODP_SUPPORT_SEND | abi.IB_ODP_SUPPORT_WRITE | abi.IB_ODP_SUPPORT_READ | abi.IB_ODP_SUPPORT_ATOMIC | abi.IB_ODP_SUPPORT_SRQ_RECV
		resp.ODPCaps = abi.UverbsODPCaps{
			GeneralCaps: abi.IB_ODP_SUPPORT | abi.IB_ODP_SUPPORT_IMPLICIT, RCODPCaps: rdma | abi.IB_ODP_SUPPORT_RECV, UDODPCaps: abi.IB_ODP_SUPPORT_SEND,
		}
		resp.XRCODPCaps = rdma
	}
	if f.ClockKHz != 0 {
		resp.HCACoreClock, resp.TimestampMask = f.ClockKHz, math.MaxInt64
	}
	if f.Moderation {
		resp.MaxCQModerationCount, resp.MaxCQModerationPeriod = math.MaxUint16, maxModerationPeriod
	}
	resp.MaxDMSize = f.DeviceMemory
}

// featureMethods are the ioctls of these features, and of imported contexts, by object and method.
var featureMethods = map[[2]uint16]func(*Context, *Command) error{
	{abi.UVERBS_OBJECT_DEVICE, abi.UVERBS_METHOD_QUERY_GID_ENTRY}:        (*Context).queryGID,
	{abi.UVERBS_OBJECT_DEVICE, abi.UVERBS_METHOD_QUERY_GID_TABLE}:        (*Context).queryGIDTable,
	{abi.UVERBS_OBJECT_MR, abi.UVERBS_METHOD_ADVISE_MR}:                  (*Context).adviseMR,
	{abi.UVERBS_OBJECT_MR, abi.UVERBS_METHOD_DM_MR_REG}:                  (*Context).regDeviceMemory,
	{abi.UVERBS_OBJECT_DM, abi.UVERBS_METHOD_DM_FREE}:                    (*Context).freeDeviceMemory,
	{abi.UVERBS_OBJECT_MR, abi.UVERBS_METHOD_QUERY_MR}:                   (*Context).importMR,
	{abi.UVERBS_OBJECT_ASYNC_EVENT, abi.UVERBS_METHOD_ASYNC_EVENT_ALLOC}: (*Context).allocAsyncEvents,
	{abi.UVERBS_OBJECT_CQ, abi.UVERBS_METHOD_CQ_CREATE}:                  (*Context).createCQMethod,
	{abi.UVERBS_OBJECT_QP, abi.UVERBS_METHOD_QP_CREATE}:                  (*Context).createQPMethod,
	{abi.UVERBS_OBJECT_SRQ, abi.UVERBS_METHOD_SRQ_CREATE}:                (*Context).createSRQMethod,
}

// Word returns an attribute that is a handle, a descriptor or a number of up to 32 bits. It is 0 if absent.
func (cmd *Command) Word(id uint16) uint32 { return uint32(cmd.Attr(id).Data) }

// has reports whether the program sent an attribute.
func (cmd *Command) has(id uint16) bool { return cmd.Attr(id) != abi.UverbsAttr{} }

// Numbers are the values of output attributes, by id.
type Numbers map[uint16]uint64

// WriteNumbers gives each number to its attribute, in that attribute's size, unless it is absent.
func (cmd *Command) WriteNumbers(numbers Numbers) error {
	for id, n := range numbers {
		if err := cmd.Write(id, abi.Bytes(&n)); err != nil { // every architecture of ours is little-endian
			return err
		}
	}
	return nil
}
