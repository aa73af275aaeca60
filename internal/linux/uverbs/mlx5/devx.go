//go:build linux

package mlx5

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// DEVX lets a program send the adapter's firmware its own commands, and keep its rings in memory
// of its choice. We translate each command into a verb. So a DEVX queue is an ordinary queue of
// the context with a private ring, and it ends with the context.

// devx holds what a context has made through DEVX.
type devx struct {
	objects map[uint32]*object
	umems   map[uint32]*umem
	// lastID is that of the newest object or UMEM.
	lastID uint32
}

// An object is a queue or a key that DEVX made.
type object struct {
	kind objectKind
	// handle is the one that package uverbs gave it. The program knows another.
	handle        uint32
	umems         []*umem
	subscriptions []subscription
}

type objectKind uint8

const (
	kindCQ objectKind = iota
	kindRMP
	kindQP
	kindKey
)

// firstID keeps the handles of objects apart from those of verbs QPs, which DEVX can also modify.
const firstID = 1 << 24

func (d *devx) nextID() uint32 {
	if d.objects == nil {
		d.objects, d.umems = map[uint32]*object{}, map[uint32]*umem{}
	}
	for {
		if d.lastID = max(d.lastID+1, firstID); d.objects[d.lastID] == nil && d.umems[d.lastID] == nil {
			return d.lastID
		}
	}
}

func (d *devx) object(id uint64) (*object, error) {
	if o := d.objects[uint32(id)]; o != nil {
		return o, nil
	}
	return nil, uverbs.Invalid("there is no DEVX object with handle %#x", id)
}

// A request is one firmware command on its way.
type request struct {
	*uverbs.Command
	in, out mailbox
	// made is the object that it makes, if it is such a command.
	made *object
}

// A firmwareCommand is what we do for one opcode.
type firmwareCommand struct {
	name string
	// method is the ioctl that must bring it.
	method method
	// inSize is the least size of its input, in bytes.
	inSize int
	run    func(*rings, *request) error
}

// A method is the object and the method of an ioctl.
type method [2]uint16

var (
	methodGeneral = method{abi.MLX5_IB_OBJECT_DEVX, abi.MLX5_IB_METHOD_DEVX_OTHER}
	methodCreate  = method{abi.MLX5_IB_OBJECT_DEVX_OBJ, abi.MLX5_IB_METHOD_DEVX_OBJ_CREATE}
	methodModify  = method{abi.MLX5_IB_OBJECT_DEVX_OBJ, abi.MLX5_IB_METHOD_DEVX_OBJ_MODIFY}
	methodQuery   = method{abi.MLX5_IB_OBJECT_DEVX_OBJ, abi.MLX5_IB_METHOD_DEVX_OBJ_QUERY}
)

// The sizes of mailboxes, in bytes: one with no context, one with a context, and the longest answer.
const (
	shortMailbox = 0x10
	longMailbox  = 0x110
	maxAnswer    = 0x1010
)

// The opcodes of firmware commands.
const (
	cmdQueryHCACap = 0x100
	cmdCreateMkey  = 0x200
	cmdCreateCQ    = 0x400
	cmdCreateQP    = 0x500
	cmdRst2Init    = 0x502
	cmdInit2RTR    = 0x503
	cmdRTR2RTS     = 0x504
	cmdRTS2RTS     = 0x505
	cmd2Err        = 0x507
	cmd2Rst        = 0x50A
	cmdQueryQP     = 0x50B
	cmdInit2Init   = 0x50E
	cmdQueryLAG    = 0x842
	cmdCreateRMP   = 0x90C
)

var firmwareCommands = map[uint64]firmwareCommand{
	cmdQueryHCACap: {"QUERY_HCA_CAP", methodGeneral, shortMailbox, (*rings).queryCapabilities},
	// An answer of zeros says that the ports are not bonded.
	cmdQueryLAG:   {"QUERY_LAG", methodGeneral, shortMailbox, func(*rings, *request) error { return nil }},
	cmdCreateMkey: {"CREATE_MKEY", methodCreate, longMailbox, (*rings).createKey},
	cmdCreateCQ:   {"CREATE_CQ", methodCreate, longMailbox, (*rings).createCQ},
	cmdCreateRMP:  {"CREATE_RMP", methodCreate, longMailbox, (*rings).createRMP},
	cmdCreateQP:   {"CREATE_QP", methodCreate, longMailbox, (*rings).createQP},
	cmdRst2Init:   {"RST2INIT_QP", methodModify, longMailbox, (*rings).modifyQP},
	cmdInit2Init:  {"INIT2INIT_QP", methodModify, longMailbox, (*rings).modifyQP},
	cmdInit2RTR:   {"INIT2RTR_QP", methodModify, longMailbox, (*rings).modifyQP},
	cmdRTR2RTS:    {"RTR2RTS_QP", methodModify, longMailbox, (*rings).modifyQP},
	cmdRTS2RTS:    {"RTS2RTS_QP", methodModify, longMailbox, (*rings).modifyQP},
	cmd2Err:       {"2ERR_QP", methodModify, shortMailbox, (*rings).stopQP},
	cmd2Rst:       {"2RST_QP", methodModify, shortMailbox, (*rings).stopQP},
	cmdQueryQP:    {"QUERY_QP", methodQuery, shortMailbox, (*rings).queryQP},
}

// devxMethod is Method for the ioctls of DEVX.
func (c *rings) devxMethod(cmd *uverbs.Command, m method) error {
	switch m {
	case methodGeneral:
		return c.runFirmware(cmd, m, abi.MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, abi.MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT)
	case methodCreate, methodModify, methodQuery:
		return c.runFirmware(cmd, m, abi.MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN, abi.MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT)
	case method{abi.MLX5_IB_OBJECT_DEVX_OBJ, abi.MLX5_IB_METHOD_DEVX_OBJ_DESTROY}:
		return c.RunAndWait(cmd, "mlx5dv_devx_obj_destroy", func() error { return c.destroyObject(cmd) })
	case method{abi.MLX5_IB_OBJECT_DEVX_UMEM, abi.MLX5_IB_METHOD_DEVX_UMEM_REG}:
		return c.registerUMEM(cmd)
	case method{abi.MLX5_IB_OBJECT_DEVX_UMEM, abi.MLX5_IB_METHOD_DEVX_UMEM_DEREG}:
		return c.Run(cmd, "mlx5dv_devx_umem_dereg", func() error { return c.deregisterUMEM(cmd) })
	case method{abi.MLX5_IB_OBJECT_DEVX, abi.MLX5_IB_METHOD_DEVX_QUERY_EQN}:
		// The event queues are all alike, so each has the number of its completion vector.
		vector := cmd.Attr(abi.MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC).Data
		if err := c.Run(cmd, "mlx5dv_devx_query_eqn", func() error { return uverbs.CheckVector(uint32(vector)) }); err != nil {
			return err
		}
		return cmd.Write(abi.MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, abi.Bytes(&vector))
	case method{abi.MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD, abi.MLX5_IB_METHOD_DEVX_ASYNC_EVENT_FD_ALLOC}:
		return c.createEventChannel(cmd)
	case method{abi.MLX5_IB_OBJECT_DEVX, abi.MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT}:
		return c.subscribe(cmd)
	}
	return unix.EPROTONOSUPPORT
}

// runFirmware serves an ioctl that carries a firmware command in one attribute, and has room for the answer in another.
func (c *rings) runFirmware(cmd *uverbs.Command, m method, in, out uint16) error {
	r := &request{Command: cmd, in: make(mailbox, max(cmd.Attr(in).Len, shortMailbox)), out: make(mailbox, maxAnswer), made: new(object)}
	if err := cmd.Read(in, r.in); err != nil {
		return err
	}
	opcode := r.in.get(commandOpcode)
	f, known := firmwareCommands[opcode]
	if !known {
		f.name = fmt.Sprintf("%#x", opcode)
	}
	var id uint32
	run := c.Run
	if m == methodModify {
		run = c.RunAndWait
	}
	err := run(cmd, "DEVX command "+f.name, func() error {
		switch {
		case !known:
			return uverbs.Unsupported("such command; its DEVX has CQs, RMPs, QPs and KSM keys, and no DC or tag matching")
		case m != f.method:
			return uverbs.Invalid("it was given to the wrong mlx5dv_devx function")
		case len(r.in) < f.inSize:
			return uverbs.Invalid("its input has %d bytes, and needs %d", len(r.in), f.inSize)
		}
		err := f.run(c, r)
		if err == nil && m == methodCreate {
			id = c.devx.keep(r.made)
		}
		return err
	})
	r.out.set(answerStatus, statusOf(err))
	if err := cmd.Write(out, r.out); err != nil {
		return err
	}
	if id == 0 {
		return err
	}
	return cmd.SetHandle(abi.MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, id)
}

// statusOf returns the firmware's code for an errno.
func statusOf(err error) uint64 {
	const badOperation, badParameter, exceedsLimit = 2, 3, 8
	switch {
	case err == nil:
		return 0
	case errors.Is(err, unix.EOPNOTSUPP):
		return badOperation
	case errors.Is(err, unix.ENOMEM):
		return exceedsLimit
	}
	return badParameter
}

// keep returns the program's handle for a new object.
func (d *devx) keep(o *object) uint32 {
	id := d.nextID()
	d.objects[id] = o
	for _, u := range o.umems {
		u.users++
	}
	return id
}

var destroyVerbs = [...]uint32{kindCQ: abi.IB_USER_VERBS_CMD_DESTROY_CQ, kindRMP: abi.IB_USER_VERBS_CMD_DESTROY_SRQ, kindQP: abi.IB_USER_VERBS_CMD_DESTROY_QP}

func (c *rings) destroyObject(cmd *uverbs.Command) error {
	id := cmd.Attr(abi.MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE).Data
	o, err := c.devx.object(id)
	switch {
	case err != nil:
	case o.kind == kindKey:
		err = c.DestroyIndirectKey(o.handle)
	default:
		_, err = uverbs.Issue[struct{}](c.Context, cmd, destroyVerbs[o.kind], abi.UverbsObject{Handle: o.handle})
	}
	if err != nil {
		return err
	}
	for _, u := range o.umems {
		u.users--
	}
	delete(c.devx.objects, uint32(id))
	return nil
}
