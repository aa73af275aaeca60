//go:build linux

package uverbs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
)

// A command is one verb of the write interface.
type command struct {
	// name is the function of libibverbs that sends it.
	name                      string
	requestSize, responseSize int
	// prepare, if set, runs first, without the fabric's lock.
	prepare func(*context, *ioctl) error
	run     func(*context, *ioctl) error
	// finish, if set, runs after a success, without the lock.
	finish func(*context, *ioctl)
	// withdraws is set if the program may reuse memory once the command returns.
	withdraws bool
}

// none is an empty response.
type none struct{}

// verb makes a command of a function that runs with the fabric locked.
func verb[Request, Response any](name string, f func(*context, *ioctl, *Request, *Response) error) *command {
	var (
		request  *Request
		response *Response
	)
	return &command{
		name: name, requestSize: int(unsafe.Sizeof(*request)), responseSize: int(unsafe.Sizeof(*response)),
		run: func(c *context, io *ioctl) error {
			return f(c, io, view[Request](io.in[:]), view[Response](io.out[:]))
		},
	}
}

func (cmd *command) after(prepare func(*context, *ioctl) error) *command {
	cmd.prepare = prepare
	return cmd
}

func (cmd *command) then(finish func(*context, *ioctl)) *command {
	cmd.finish = finish
	return cmd
}

func (cmd *command) withdrawing() *command {
	cmd.withdraws = true
	return cmd
}

const extended = abi.IB_USER_VERBS_CMD_FLAG_EXTENDED

var commands = map[uint32]*command{
	abi.IB_USER_VERBS_CMD_GET_CONTEXT:             verb("ibv_open_device", (*context).getContext).after(openAsyncPipe),
	abi.IB_USER_VERBS_CMD_QUERY_DEVICE:            verb("ibv_query_device", (*context).queryDevice),
	abi.IB_USER_VERBS_CMD_QUERY_DEVICE | extended: verb("ibv_query_device_ex", (*context).queryDeviceEx),
	abi.IB_USER_VERBS_CMD_QUERY_PORT:              verb("ibv_query_port", (*context).queryPort),

	abi.IB_USER_VERBS_CMD_ALLOC_PD:   verb("ibv_alloc_pd", (*context).allocPD),
	abi.IB_USER_VERBS_CMD_DEALLOC_PD: verb("ibv_dealloc_pd", (*context).deallocPD),
	abi.IB_USER_VERBS_CMD_REG_MR:     verb("ibv_reg_mr", (*context).regMR).after(checkRegion),
	abi.IB_USER_VERBS_CMD_DEREG_MR:   verb("ibv_dereg_mr", (*context).deregMR).withdrawing(),
	abi.IB_USER_VERBS_CMD_ALLOC_MW:   verb("ibv_alloc_mw", (*context).allocMW),
	abi.IB_USER_VERBS_CMD_DEALLOC_MW: verb("ibv_dealloc_mw", (*context).deallocMW).withdrawing(),
	abi.IB_USER_VERBS_CMD_CREATE_AH:  verb("ibv_create_ah", (*context).createAH),
	abi.IB_USER_VERBS_CMD_DESTROY_AH: verb("ibv_destroy_ah", (*context).destroyAH),

	abi.IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:  verb("ibv_create_comp_channel", (*context).createChannel).after(openPipe),
	abi.IB_USER_VERBS_CMD_CREATE_CQ:            verb("ibv_create_cq", (*context).createCQ),
	abi.IB_USER_VERBS_CMD_CREATE_CQ | extended: verb("ibv_create_cq_ex", (*context).createCQEx),
	abi.IB_USER_VERBS_CMD_RESIZE_CQ:            verb("ibv_resize_cq", (*context).resizeCQ),
	abi.IB_USER_VERBS_CMD_REQ_NOTIFY_CQ:        verb("ibv_req_notify_cq", (*context).reqNotifyCQ),
	abi.IB_USER_VERBS_CMD_DESTROY_CQ:           verb("ibv_destroy_cq", (*context).destroyCQ).then((*context).warnOfUnacknowledged),

	abi.IB_USER_VERBS_CMD_CREATE_QP:            verb("ibv_create_qp", (*context).createQP),
	abi.IB_USER_VERBS_CMD_CREATE_QP | extended: verb("ibv_create_qp_ex", (*context).createQPEx),
	abi.IB_USER_VERBS_CMD_QUERY_QP:             verb("ibv_query_qp", (*context).queryQP),
	abi.IB_USER_VERBS_CMD_MODIFY_QP:            verb("ibv_modify_qp", (*context).modifyQP).withdrawing(),
	abi.IB_USER_VERBS_CMD_DESTROY_QP:           verb("ibv_destroy_qp", (*context).destroyQP).withdrawing(),
	abi.IB_USER_VERBS_CMD_ATTACH_MCAST:         verb("ibv_attach_mcast", (*context).attachMcast),
	abi.IB_USER_VERBS_CMD_DETACH_MCAST:         verb("ibv_detach_mcast", (*context).detachMcast),

	abi.IB_USER_VERBS_CMD_CREATE_SRQ:  verb("ibv_create_srq", (*context).createSRQ),
	abi.IB_USER_VERBS_CMD_CREATE_XSRQ: verb("ibv_create_srq_ex", (*context).createSRQEx),
	abi.IB_USER_VERBS_CMD_MODIFY_SRQ:  verb("ibv_modify_srq", (*context).modifySRQ).after(readMapAddress),
	abi.IB_USER_VERBS_CMD_QUERY_SRQ:   verb("ibv_query_srq", (*context).querySRQ),
	abi.IB_USER_VERBS_CMD_DESTROY_SRQ: verb("ibv_destroy_srq", (*context).destroySRQ),
}

// invokeWrite carries out the command that an ioctl wraps.
func (c *context) invokeWrite(io *ioctl) error {
	var number uint32
	if err := io.read(abi.UVERBS_ATTR_WRITE_CMD, abi.Bytes(&number)); err != nil {
		return err
	}
	cmd := commands[number]
	if cmd == nil {
		return c.run(io, "a command", func() error { return refuse(unix.EOPNOTSUPP, "softib has no command %#x", number) })
	}
	if err := io.read(abi.UVERBS_ATTR_CORE_IN, io.in[:cmd.requestSize]); err != nil {
		return err
	}
	// An extended response is as long as the two sides both know it.
	if number&extended == 0 && int(io.attr(abi.UVERBS_ATTR_CORE_OUT).Len) < cmd.responseSize {
		return unix.ENOSPC
	}
	if err := c.execute(io, cmd); err != nil {
		return err
	}
	if io.mapAddress != 0 {
		return io.Process.Write(abi.Bytes(driverResponse[abi.RxeMminfo](io)), io.mapAddress)
	}
	if err := io.write(abi.UVERBS_ATTR_CORE_OUT, io.out[:]); err != nil {
		return err
	}
	return io.write(abi.UVERBS_ATTR_UHW_OUT, io.driverOut[:])
}

func (c *context) execute(io *ioctl, cmd *command) error {
	var (
		prepared error
		copied   chan struct{}
	)
	if cmd.prepare != nil {
		prepared = cmd.prepare(c, io)
	}
	err := c.run(io, cmd.name, func() error {
		if prepared != nil {
			return prepared
		}
		err := cmd.run(c, io)
		if cmd.withdraws {
			copied = c.queuedCopies()
		}
		return err
	})
	if copied != nil {
		<-copied
	}
	if err == nil && cmd.finish != nil {
		cmd.finish(c, io)
	}
	return err
}

// queuedCopies returns a channel that is closed when the copies now queued are done, or nil if there are none.
func (c *context) queuedCopies() chan struct{} {
	if !c.adapter.Copying() {
		return nil
	}
	done := make(chan struct{})
	c.adapter.AfterCopies(func() { close(done) })
	return done
}

// run calls f with the fabric locked, records a refusal, and returns its errno.
func (c *context) run(io *ioctl, name string, f func() error) error {
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	if err := f(); err != nil {
		var qp wire.QPN
		if io.about != nil {
			qp = io.about.Number()
		}
		return c.explain(qp, name, err)
	}
	return nil
}
