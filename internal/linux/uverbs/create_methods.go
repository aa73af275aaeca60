//go:build linux

package uverbs

import (
	"cmp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
)

// libibverbs first tries to create a queue by an ioctl with an attribute for each field. If we
// answer EPROTONOSUPPORT, it sends the older command from then on. That lacks two things: the
// event descriptor of an imported context, and mlx5's request for timestamps. Where these matter,
// we turn the attributes into that command.

// create runs the command whose request is in cmd.in. Created finds the new queue, whose events go to a pipe unless that is nil.
func (c *Context) create(cmd *Command, number uint32, events eventPipe, created func() *source) error {
	if err := cmd.readDriverPart(); err != nil {
		return err
	}
	h := *handlers[number]
	run := h.run
	h.name = strings.TrimSuffix(h.name, "_ex") // the ioctl serves both functions
	h.run = func(c *Context, cmd *Command) error {
		err := run(c, cmd)
		if err == nil {
			created().events = events
		}
		return err
	}
	if err := c.execute(cmd, &h); err != nil {
		return err
	}
	return cmd.Write(abi.UVERBS_ATTR_UHW_OUT, cmd.driverOut[:])
}

func (c *Context) createCQMethod(cmd *Command) error {
	if c.provider.ClockKHz == 0 {
		return unix.EPROTONOSUPPORT
	}
	req, resp := View[abi.UverbsExCreateCQ](cmd.in[:]), View[abi.UverbsCreateCQResp](cmd.out[:])
	req.UserHandle, req.Flags = cmd.Attr(abi.UVERBS_ATTR_CREATE_CQ_USER_HANDLE).Data, cmd.Word(abi.UVERBS_ATTR_CREATE_CQ_FLAGS)
	req.CQE, req.CompVector, req.CompChannel = cmd.Word(abi.UVERBS_ATTR_CREATE_CQ_CQE), cmd.Word(abi.UVERBS_ATTR_CREATE_CQ_COMP_VECTOR), -1
	if cmd.has(abi.UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL) {
		req.CompChannel = int32(cmd.Word(abi.UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL))
	}
	err := c.create(cmd, abi.IB_USER_VERBS_CMD_CREATE_CQ|extended, c.importedPipe(cmd, abi.UVERBS_ATTR_CREATE_CQ_EVENT_FD),
		func() *source { return &c.cqs.at(resp.CQHandle).source })
	if err != nil {
		return err
	}
	return cmp.Or(cmd.SetHandle(abi.UVERBS_ATTR_CREATE_CQ_HANDLE, resp.CQHandle), cmd.Write(abi.UVERBS_ATTR_CREATE_CQ_RESP_CQE, abi.Bytes(&resp.CQE)))
}

func (c *Context) createQPMethod(cmd *Command) error {
	events := c.importedPipe(cmd, abi.UVERBS_ATTR_CREATE_QP_EVENT_FD)
	if events == nil {
		return unix.EPROTONOSUPPORT
	}
	req, resp := View[abi.UverbsExCreateQP](cmd.in[:]), View[abi.UverbsCreateQPResp](cmd.out[:])
	if err := cmd.Read(abi.UVERBS_ATTR_CREATE_QP_CAP, abi.Bytes(&req.Cap)); err != nil {
		return err
	}
	req.UserHandle, req.QPType = cmd.Attr(abi.UVERBS_ATTR_CREATE_QP_USER_HANDLE).Data, uint8(cmd.Word(abi.UVERBS_ATTR_CREATE_QP_TYPE))
	req.PDHandle = cmp.Or(cmd.Word(abi.UVERBS_ATTR_CREATE_QP_PD_HANDLE), cmd.Word(abi.UVERBS_ATTR_CREATE_QP_XRCD_HANDLE))
	req.SendCQHandle, req.RecvCQHandle = cmd.Word(abi.UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE), cmd.Word(abi.UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE)
	if cmd.has(abi.UVERBS_ATTR_CREATE_QP_SRQ_HANDLE) {
		req.SRQHandle, req.IsSRQ = cmd.Word(abi.UVERBS_ATTR_CREATE_QP_SRQ_HANDLE), 1
	}
	if req.CreateFlags = cmd.Word(abi.UVERBS_ATTR_CREATE_QP_FLAGS); req.CreateFlags&abi.IB_UVERBS_QP_CREATE_SQ_SIG_ALL != 0 {
		req.CreateFlags, req.SQSigAll = req.CreateFlags&^abi.IB_UVERBS_QP_CREATE_SQ_SIG_ALL, 1
	}
	if cmd.has(abi.UVERBS_ATTR_CREATE_QP_SOURCE_QPN) {
		return c.Run(cmd, "ibv_create_qp_ex", func() error { return Unsupported("QPs that send under another's number") })
	}
	if err := c.create(cmd, abi.IB_USER_VERBS_CMD_CREATE_QP|extended, events, func() *source { return &c.qps.at(resp.QPHandle).source }); err != nil {
		return err
	}
	return cmp.Or(cmd.SetHandle(abi.UVERBS_ATTR_CREATE_QP_HANDLE, resp.QPHandle),
		cmd.Write(abi.UVERBS_ATTR_CREATE_QP_RESP_CAP, abi.Bytes(&resp.Cap)), cmd.Write(abi.UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, abi.Bytes(&resp.QPN)))
}

func (c *Context) createSRQMethod(cmd *Command) error {
	events := c.importedPipe(cmd, abi.UVERBS_ATTR_CREATE_SRQ_EVENT_FD)
	if events == nil {
		return unix.EPROTONOSUPPORT
	}
	req, resp := View[abi.UverbsCreateXSRQ](cmd.in[:]), View[abi.UverbsCreateSRQResp](cmd.out[:])
	req.UserHandle, req.SRQType = cmd.Attr(abi.UVERBS_ATTR_CREATE_SRQ_USER_HANDLE).Data, cmd.Word(abi.UVERBS_ATTR_CREATE_SRQ_TYPE)
	req.PDHandle, req.XRCDHandle = cmd.Word(abi.UVERBS_ATTR_CREATE_SRQ_PD_HANDLE), cmd.Word(abi.UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE)
	req.CQHandle, req.SRQLimit = cmd.Word(abi.UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE), cmd.Word(abi.UVERBS_ATTR_CREATE_SRQ_LIMIT)
	req.MaxWR, req.MaxSGE = cmd.Word(abi.UVERBS_ATTR_CREATE_SRQ_MAX_WR), cmd.Word(abi.UVERBS_ATTR_CREATE_SRQ_MAX_SGE)
	if err := c.create(cmd, abi.IB_USER_VERBS_CMD_CREATE_XSRQ, events, func() *source { return &c.srqs.at(resp.SRQHandle).source }); err != nil {
		return err
	}
	return cmp.Or(cmd.SetHandle(abi.UVERBS_ATTR_CREATE_SRQ_HANDLE, resp.SRQHandle), cmd.WriteNumbers(Numbers{
		abi.UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR: uint64(resp.MaxWR), abi.UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE: uint64(resp.MaxSGE),
		abi.UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM: uint64(resp.SRQN),
	}))
}
