//go:build linux

package uverbs

import (
	"cmp"
	"encoding/binary"
	"math"
	"os"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/sysfs"
	"github.com/softib/softib/topology"
)

// usualPartID stands in where the fabric gives no device id. perftest sends inline, even when
// told to, only on parts whose number it knows. This is that of a QDR adapter with no quirks.
const usualPartID = 26428

const capabilities = abi.IB_UVERBS_DEVICE_BAD_PKEY_CNTR | abi.IB_UVERBS_DEVICE_BAD_QKEY_CNTR |
	abi.IB_UVERBS_DEVICE_AUTO_PATH_MIG | abi.IB_UVERBS_DEVICE_CURR_QP_STATE_MOD |
	abi.IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT | abi.IB_UVERBS_DEVICE_SYS_IMAGE_GUID |
	abi.IB_UVERBS_DEVICE_RC_RNR_NAK_GEN | abi.IB_UVERBS_DEVICE_SRQ_RESIZE |
	abi.IB_UVERBS_DEVICE_MEM_WINDOW | abi.IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B |
	abi.IB_UVERBS_DEVICE_FLUSH_GLOBAL | abi.IB_UVERBS_DEVICE_ATOMIC_WRITE

// ackDelay is the time that an adapter may take to answer, as 4.096 µs × 2^ackDelay.
const ackDelay = 15

func (c *context) queryDevice(_ *ioctl, _ *abi.UverbsResponse, resp *abi.UverbsQueryDeviceResp) error {
	info := c.adapter.Info
	quota := func(r adapter.Resource) uint32 { return uint32(c.adapter.Quota[r]) }
	*resp = abi.UverbsQueryDeviceResp{
		FwVer: sysfs.FirmwareVersion, VendorID: info.VendorID, VendorPartID: uint32(cmp.Or(info.DeviceID, usualPartID)),
		DeviceCapFlags: capabilities & math.MaxUint32, AtomicCap: abi.IB_ATOMIC_HCA,
		MaxMRSize: math.MaxUint64, PageSizeCap: -uint64(os.Getpagesize()),

		MaxPD: quota(adapter.PDs), MaxMR: quota(adapter.Regions), MaxMW: quota(adapter.Windows), MaxAH: quota(adapter.AHs),
		MaxQP: quota(adapter.QPs), MaxQPWR: adapter.MaxWR, MaxSGE: adapter.MaxSGE, MaxSGERd: adapter.MaxSGE,
		MaxCQ: quota(adapter.CQs), MaxCQE: adapter.MaxCompletions,
		MaxSRQ: quota(adapter.SRQs), MaxSRQWR: adapter.MaxWR, MaxSRQSGE: adapter.MaxSGE,

		MaxQPRdAtom: adapter.MaxReads, MaxQPInitRdAtom: adapter.MaxReads, MaxResRdAtom: adapter.MaxReads * quota(adapter.QPs),
		MaxMcastGrp: adapter.MaxGroups, MaxMcastQPAttach: adapter.MaxGroupQPs,
		MaxTotalMcastQPAttach: adapter.MaxGroups * adapter.MaxGroupQPs,

		MaxPKeys: node.PKeyCapacity, LocalCAAckDelay: ackDelay, PhysPortCnt: uint8(info.Ports),
	}
	binary.BigEndian.PutUint64(resp.NodeGUID[:], uint64(info.GUID))
	binary.BigEndian.PutUint64(resp.SysImageGUID[:], uint64(info.SystemGUID))
	return nil
}

func (c *context) queryDeviceEx(io *ioctl, req *abi.UverbsExQueryDevice, resp *abi.UverbsExQueryDeviceResp) error {
	if *req != (abi.UverbsExQueryDevice{}) {
		return invalid("comp_mask is not 0")
	}
	resp.UverbsExResp, resp.DeviceCapFlagsEx = extendedResponse(io, resp), capabilities
	return c.queryDevice(io, nil, &resp.Base)
}

// speedBit returns the value of enum ib_port_speed.
func speedBit(s topology.Speed) uint32 { return 1 << (s - topology.SDR) }

func (c *context) queryPort(_ *ioctl, req *abi.UverbsQueryPort, resp *abi.UverbsQueryPortResp) error {
	p := c.adapter.Port(int(req.PortNum))
	if p == nil {
		return invalid("the adapter has no port %d", req.PortNum)
	}
	rate := sysfs.Rate(p)
	*resp = abi.UverbsQueryPortResp{
		State: uint8(p.State), PhysState: uint8(p.Physical), LinkLayer: abi.IB_LINK_LAYER_INFINIBAND,
		LID: uint16(p.LID), LMC: p.LMC, SMLID: uint16(p.SMLID), SMSL: uint8(p.SMSL), SubnetTimeout: p.SubnetTimeout,
		PortCapFlags: p.Capabilities, MaxMsgSz: adapter.MaxMessage, MaxVLNum: mad.VLCode(int(p.VLCap)),
		MaxMTU: uint8(p.MTUCap), ActiveMTU: uint8(p.NeighborMTU),
		GIDTblLen: node.GUIDCapacity, PKeyTblLen: node.PKeyCapacity,
		BadPKeyCntr: uint32(p.PKeyViolations), QKeyViolCntr: uint32(p.QKeyViolations),
		ActiveWidth: mad.WidthBit(rate.Width), ActiveSpeed: uint8(speedBit(min(rate.Speed, topology.NDR))),
	}
	return nil
}

// queryPortMethod is queryPort with room for more capabilities, and the speeds above NDR.
func (c *context) queryPortMethod(io *ioctl) error {
	req, resp := view[abi.UverbsQueryPort](io.in[:]), view[abi.UverbsQueryPortRespEx](io.out[:])
	req.PortNum = uint8(io.attr(abi.UVERBS_ATTR_QUERY_PORT_PORT_NUM).Data)
	err := c.run(io, "ibv_query_port", func() error {
		err := c.queryPort(io, req, &resp.Legacy)
		if err == nil {
			resp.PortCapFlags2 = agent.Capabilities2
			resp.ActiveSpeedEx = speedBit(sysfs.Rate(c.adapter.Ports[req.PortNum]).Speed)
		}
		return err
	})
	if err != nil {
		return err
	}
	return io.write(abi.UVERBS_ATTR_QUERY_PORT_RESP, io.out[:])
}
