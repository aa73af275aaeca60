//go:build linux

package uverbs

import (
	"cmp"
	"encoding/binary"
	"math"
	"os"

	"github.com/softib/softib/internal/config/plan"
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

// capabilities are those of every model. To a program, MEM_MGT_EXTENSIONS means local and remote invalidation.
// It also stands for fast registration, which only the kernel has a verb for.
const capabilities = abi.IB_UVERBS_DEVICE_BAD_PKEY_CNTR | abi.IB_UVERBS_DEVICE_BAD_QKEY_CNTR |
	abi.IB_UVERBS_DEVICE_AUTO_PATH_MIG | abi.IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT | abi.IB_UVERBS_DEVICE_SYS_IMAGE_GUID |
	abi.IB_UVERBS_DEVICE_RC_RNR_NAK_GEN | abi.IB_UVERBS_DEVICE_MEM_WINDOW | abi.IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B |
	abi.IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS

// ackDelay is the time that an adapter may take to answer, as 4.096 µs × 2^ackDelay.
const ackDelay = 15

func (c *Context) queryDevice(_ *Command, _ *abi.UverbsResponse, resp *abi.UverbsQueryDeviceResp) error {
	info, p := c.Adapter.Info, c.provider
	firmware := plan.ProductOf(info.Model).Firmware
	quota := func(r adapter.Resource) uint32 { return uint32(c.Adapter.Quota[r]) }
	*resp = abi.UverbsQueryDeviceResp{
		FwVer: uint64(firmware[0])<<32 | uint64(firmware[1])<<16 | uint64(firmware[2]), VendorID: info.VendorID, VendorPartID: uint32(cmp.Or(info.DeviceID, usualPartID)),
		DeviceCapFlags: uint32(capabilities | p.Capabilities), AtomicCap: abi.IB_ATOMIC_HCA,
		MaxMRSize: math.MaxUint64, PageSizeCap: -uint64(os.Getpagesize()),

		MaxPD: quota(adapter.PDs), MaxMR: quota(adapter.Regions), MaxMW: quota(adapter.Windows), MaxAH: quota(adapter.AHs),
		MaxQP: quota(adapter.QPs), MaxQPWR: p.MaxWR, MaxSGE: p.MaxSGE, MaxSGERd: p.MaxSGE,
		MaxCQ: quota(adapter.CQs), MaxCQE: adapter.MaxCompletions,
		MaxSRQ: quota(adapter.SRQs), MaxSRQWR: adapter.MaxWR, MaxSRQSGE: p.MaxSRQSGE,

		MaxQPRdAtom: p.MaxReads, MaxQPInitRdAtom: p.MaxReads, MaxResRdAtom: p.MaxReads * quota(adapter.QPs),
		MaxMcastGrp: adapter.MaxGroups, MaxMcastQPAttach: adapter.MaxGroupQPs,
		MaxTotalMcastQPAttach: adapter.MaxGroups * adapter.MaxGroupQPs,

		MaxPKeys: node.PKeyCapacity, LocalCAAckDelay: ackDelay, PhysPortCnt: uint8(info.Ports),
	}
	binary.BigEndian.PutUint64(resp.NodeGUID[:], uint64(c.Adapter.GUID))
	binary.BigEndian.PutUint64(resp.SysImageGUID[:], uint64(c.Adapter.SystemGUID))
	return nil
}

func (c *Context) queryDeviceEx(cmd *Command, req *abi.UverbsExQueryDevice, resp *abi.UverbsExQueryDeviceResp) error {
	if *req != (abi.UverbsExQueryDevice{}) {
		return Invalid("comp_mask is not 0")
	}
	resp.UverbsExResp, resp.DeviceCapFlagsEx = extendedResponse(cmd, resp), capabilities|c.provider.Capabilities
	c.provider.state(resp)
	return c.queryDevice(cmd, nil, &resp.Base)
}

// speedBit returns the value of enum ib_port_speed.
func speedBit(s topology.Speed) uint32 { return 1 << (s - topology.SDR) }

func (c *Context) queryPort(_ *Command, req *abi.UverbsQueryPort, resp *abi.UverbsQueryPortResp) error {
	p := c.Adapter.Port(int(req.PortNum))
	if p == nil {
		return Invalid("the adapter has no port %d", req.PortNum)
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
func (c *Context) queryPortMethod(cmd *Command) error {
	req, resp := View[abi.UverbsQueryPort](cmd.in[:]), View[abi.UverbsQueryPortRespEx](cmd.out[:])
	req.PortNum = uint8(cmd.Attr(abi.UVERBS_ATTR_QUERY_PORT_PORT_NUM).Data)
	err := c.Run(cmd, "ibv_query_port", func() error {
		err := c.queryPort(cmd, req, &resp.Legacy)
		if err == nil {
			resp.PortCapFlags2 = agent.Capabilities2
			resp.ActiveSpeedEx = speedBit(sysfs.Rate(c.Adapter.Ports[req.PortNum]).Speed)
		}
		return err
	})
	if err != nil {
		return err
	}
	return cmd.Write(abi.UVERBS_ATTR_QUERY_PORT_RESP, cmd.out[:])
}
