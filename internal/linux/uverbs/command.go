//go:build linux

package uverbs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
)

// A handler serves one verb of the write interface.
type handler struct {
	// name is the function of libibverbs that sends it.
	name                      string
	requestSize, responseSize int
	// prepare, if set, runs first, without the fabric's lock.
	prepare func(*Context, *Command) error
	run     func(*Context, *Command) error
	// finish, if set, runs after a success, without the lock.
	finish func(*Context, *Command)
	// waitsForCopies is set if the program may reuse memory once the command returns, so that no copy may be left.
	waitsForCopies bool
	effect         queueEffect
}

// none is an empty response.
type none struct{}

// verb makes a handler of a function that runs with the fabric locked.
func verb[Request, Response any](name string, f func(*Context, *Command, *Request, *Response) error) *handler {
	var (
		request  *Request
		response *Response
	)
	return &handler{
		name: name, requestSize: int(unsafe.Sizeof(*request)), responseSize: int(unsafe.Sizeof(*response)),
		run: func(c *Context, cmd *Command) error {
			return f(c, cmd, View[Request](cmd.in[:]), View[Response](cmd.out[:]))
		},
	}
}

func (h *handler) after(prepare func(*Context, *Command) error) *handler {
	h.prepare = prepare
	return h
}

func (h *handler) then(finish func(*Context, *Command)) *handler {
	h.finish = finish
	return h
}

func (h *handler) waitingForCopies() *handler {
	h.waitsForCopies = true
	return h
}

func (h *handler) that(effect queueEffect) *handler {
	h.effect = effect
	return h
}

const extended = abi.IB_USER_VERBS_CMD_FLAG_EXTENDED

var handlers = map[uint32]*handler{
	abi.IB_USER_VERBS_CMD_GET_CONTEXT:             verb("ibv_open_device", (*Context).getContext).after(openAsyncPipe),
	abi.IB_USER_VERBS_CMD_QUERY_DEVICE:            verb("ibv_query_device", (*Context).queryDevice),
	abi.IB_USER_VERBS_CMD_QUERY_DEVICE | extended: verb("ibv_query_device_ex", (*Context).queryDeviceEx),
	abi.IB_USER_VERBS_CMD_QUERY_PORT:              verb("ibv_query_port", (*Context).queryPort),

	abi.IB_USER_VERBS_CMD_ALLOC_PD:   verb("ibv_alloc_pd", (*Context).allocPD),
	abi.IB_USER_VERBS_CMD_DEALLOC_PD: verb("ibv_dealloc_pd", (*Context).deallocPD),
	abi.IB_USER_VERBS_CMD_REG_MR:     verb("ibv_reg_mr", (*Context).regMR).after(checkRegion),
	abi.IB_USER_VERBS_CMD_REREG_MR:   verb("ibv_rereg_mr", (*Context).reregMR).after(checkReregistration).waitingForCopies(),
	abi.IB_USER_VERBS_CMD_DEREG_MR:   verb("ibv_dereg_mr", (*Context).deregMR).waitingForCopies(),
	abi.IB_USER_VERBS_CMD_ALLOC_MW:   verb("ibv_alloc_mw", (*Context).allocMW),
	abi.IB_USER_VERBS_CMD_DEALLOC_MW: verb("ibv_dealloc_mw", (*Context).deallocMW).waitingForCopies(),
	abi.IB_USER_VERBS_CMD_CREATE_AH:  verb("ibv_create_ah", (*Context).createAH),
	abi.IB_USER_VERBS_CMD_DESTROY_AH: verb("ibv_destroy_ah", (*Context).destroyAH).after(sendHeld),

	abi.IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:     verb("ibv_create_comp_channel", (*Context).createChannel).after(openPipe),
	abi.IB_USER_VERBS_CMD_CREATE_CQ:               verb("ibv_create_cq", (*Context).createCQ).that(createsQueue),
	abi.IB_USER_VERBS_CMD_CREATE_CQ | extended:    verb("ibv_create_cq_ex", (*Context).createCQEx).that(createsQueue),
	abi.IB_USER_VERBS_CMD_RESIZE_CQ:               verb("ibv_resize_cq", (*Context).resizeCQ),
	abi.IB_USER_VERBS_EX_CMD_MODIFY_CQ | extended: verb("ibv_modify_cq", (*Context).modifyCQ),
	abi.IB_USER_VERBS_CMD_REQ_NOTIFY_CQ:           verb("ibv_req_notify_cq", (*Context).reqNotifyCQ),
	abi.IB_USER_VERBS_CMD_DESTROY_CQ:              verb("ibv_destroy_cq", (*Context).destroyCQ).that(destroysQueue).then((*Context).warnOfUnacknowledged),

	abi.IB_USER_VERBS_CMD_CREATE_QP:            verb("ibv_create_qp", (*Context).createQP).that(createsQueue).then((*Context).watchQP),
	abi.IB_USER_VERBS_CMD_CREATE_QP | extended: verb("ibv_create_qp_ex", (*Context).createQPEx).that(createsQueue).then((*Context).watchQP),
	abi.IB_USER_VERBS_CMD_QUERY_QP:             verb("ibv_query_qp", (*Context).queryQP),
	abi.IB_USER_VERBS_CMD_MODIFY_QP:            verb("ibv_modify_qp", (*Context).modifyQP).after(sendHeld).waitingForCopies().then((*Context).watchQP),
	abi.IB_USER_VERBS_CMD_DESTROY_QP:           verb("ibv_destroy_qp", (*Context).destroyQP).after(beforeDestroyQP).that(destroysQueue).waitingForCopies().then((*Context).watchPolls),
	abi.IB_USER_VERBS_CMD_ATTACH_MCAST:         verb("ibv_attach_mcast", (*Context).attachMcast),
	abi.IB_USER_VERBS_CMD_DETACH_MCAST:         verb("ibv_detach_mcast", (*Context).detachMcast).after(sendHeld),

	abi.IB_USER_VERBS_CMD_CREATE_SRQ:  verb("ibv_create_srq", (*Context).createSRQ).that(createsQueue).then((*Context).watchSRQ),
	abi.IB_USER_VERBS_CMD_CREATE_XSRQ: verb("ibv_create_srq_ex", (*Context).createSRQEx).that(createsQueue).then((*Context).watchSRQ),
	abi.IB_USER_VERBS_CMD_MODIFY_SRQ:  verb("ibv_modify_srq", (*Context).modifySRQ),
	abi.IB_USER_VERBS_CMD_QUERY_SRQ:   verb("ibv_query_srq", (*Context).querySRQ),
	abi.IB_USER_VERBS_CMD_DESTROY_SRQ: verb("ibv_destroy_srq", (*Context).destroySRQ).that(destroysQueue).waitingForCopies(),

	abi.IB_USER_VERBS_CMD_OPEN_XRCD:  verb("ibv_open_xrcd", (*Context).openXRCD).after(openDomainFile),
	abi.IB_USER_VERBS_CMD_CLOSE_XRCD: verb("ibv_close_xrcd", (*Context).closeXRCD),
	abi.IB_USER_VERBS_CMD_OPEN_QP:    verb("ibv_open_qp", (*Context).openQP),
}

// invokeWrite carries out the command that an ioctl wraps.
func (c *Context) invokeWrite(cmd *Command) error {
	var number uint32
	if err := cmd.Read(abi.UVERBS_ATTR_WRITE_CMD, abi.Bytes(&number)); err != nil {
		return err
	}
	h := handlers[number]
	if h == nil {
		return c.Run(cmd, "a command", func() error { return Refuse(unix.EOPNOTSUPP, "softib has no command %#x", number) })
	}
	if err := cmd.Read(abi.UVERBS_ATTR_CORE_IN, cmd.in[:h.requestSize]); err != nil {
		return err
	}
	if err := cmd.readDriverPart(); err != nil {
		return err
	}
	// An extended response is as long as the two sides both know it.
	if number&extended == 0 && int(cmd.Attr(abi.UVERBS_ATTR_CORE_OUT).Len) < h.responseSize {
		return unix.ENOSPC
	}
	if err := c.execute(cmd, h); err != nil {
		return err
	}
	if err := cmd.Write(abi.UVERBS_ATTR_CORE_OUT, cmd.out[:]); err != nil {
		return err
	}
	return cmd.Write(abi.UVERBS_ATTR_UHW_OUT, cmd.driverOut[:])
}

func (cmd *Command) readDriverPart() error {
	size := min(int(cmd.Attr(abi.UVERBS_ATTR_UHW_IN).Len), len(cmd.driverIn))
	return cmd.Read(abi.UVERBS_ATTR_UHW_IN, cmd.driverIn[:size])
}

// destroyMethod serves the ioctl that stands for a command to destroy a CQ, a QP or an SRQ.
// libibverbs could fall back on the command. But our refusal of the ioctl would change errno,
// just when the provider destroys a queue that it could not map, and returns the errno of mmap.
func (c *Context) destroyMethod(cmd *Command, number uint32) error {
	// The attributes have the same ids for all three.
	View[abi.UverbsObject](cmd.in[:]).Handle = uint32(cmd.Attr(abi.UVERBS_ATTR_DESTROY_CQ_HANDLE).Data)
	if err := c.execute(cmd, handlers[number]); err != nil {
		return err
	}
	return cmd.Write(abi.UVERBS_ATTR_DESTROY_CQ_RESP, cmd.out[:])
}

func (c *Context) execute(cmd *Command, h *handler) error {
	var (
		prepared error
		copied   chan struct{}
		suspect  bool
	)
	if h.waitsForCopies {
		c.finishPosted()
	}
	if h.prepare != nil {
		prepared = h.prepare(c, cmd)
	}
	err := c.Run(cmd, h.name, func() error {
		if prepared != nil {
			return prepared
		}
		err := h.run(c, cmd)
		suspect = err == nil && c.mapLimit.follow(cmd.Thread, h.effect)
		if h.waitsForCopies {
			copied = c.queuedCopies()
		}
		return err
	})
	if copied != nil {
		<-copied
	}
	if suspect {
		c.explainMapLimit(cmd.Thread)
	}
	if err == nil && h.finish != nil {
		h.finish(c, cmd)
	}
	return err
}

// queuedCopies returns a channel that is closed when the copies now queued are done, or nil if there are none.
func (c *Context) queuedCopies() chan struct{} {
	if !c.Adapter.Copying() {
		return nil
	}
	done := make(chan struct{})
	c.Adapter.AfterCopies(func() { close(done) })
	return done
}

// Run calls f with the fabric locked, records a refusal, and returns its errno.
func (c *Context) Run(cmd *Command, name string, f func() error) error {
	c.rings.CatchUp()
	caller := c.callerOf(cmd.Call)
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	c.Adapter.Env.Caller = caller
	defer func() { c.Adapter.Env.Caller = nil }()
	if err := f(); err != nil {
		var qp wire.QPN
		if cmd.about != nil {
			qp = cmd.about.Number()
		}
		return c.Explain(qp, name, err)
	}
	return nil
}
