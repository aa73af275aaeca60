//go:build linux

package uverbs

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

const (
	maxAttrs = 32
	// usualAttrs is the most attributes that INVOKE_WRITE has.
	usualAttrs = 5
	// bodySize is above the size of every request and response.
	bodySize = 512
	// driverSize is above the size of all that we use of their driver parts.
	driverSize = 128

	headerSize = int(unsafe.Sizeof(abi.UverbsIoctlHdr{}))
	attrSize   = int(unsafe.Sizeof(abi.UverbsAttr{}))
)

// A Command is our copy of one RDMA_VERBS_IOCTL, and room for its response. The
// core part of a request or response is libibverbs', and the driver part is its provider's.
type Command struct {
	*supervisor.Call
	// addr is where the program has the message.
	addr    uint64
	message struct {
		abi.UverbsIoctlHdr
		attrs [maxAttrs]abi.UverbsAttr
	}
	in, out             [bodySize]byte
	driverIn, driverOut [driverSize]byte
	// about is the QP concerned, for the record of a refusal.
	about *QP
	// made is set if the command has made that QP, and srq if it has made an SRQ.
	made bool
	srq  *SRQ
	// staleCQs still have completions of the QP that the command has destroyed or reset.
	staleCQs []*CQ
	// destroyed is the CQ that the command has ended.
	destroyed *CQ
	// domainFile is the file by which the command names an XRC domain.
	domainFile *domainFile
	// pipe is one that has been opened for the command, and pipeFD is the program's end.
	pipe   eventPipe
	pipeFD int
}

var commands = sync.Pool{New: func() any { return new(Command) }}

// Ioctl implements supervisor.File.
func (c *Context) Ioctl(call *supervisor.Call, request uint32, arg uint64) (int, error) {
	if request != abi.RDMA_VERBS_IOCTL {
		return 0, unix.ENOTTY
	}
	cmd := commands.Get().(*Command)
	defer commands.Put(cmd)
	*cmd = Command{Call: call, addr: arg}
	if err := cmd.load(arg); err != nil {
		return 0, err
	}
	type method struct{ object, id uint16 }
	switch (method{cmd.message.ObjectID, cmd.message.MethodID}) {
	case method{abi.UVERBS_OBJECT_DEVICE, abi.UVERBS_METHOD_INVOKE_WRITE}:
		return 0, c.invokeWrite(cmd)
	case method{abi.UVERBS_OBJECT_DEVICE, abi.UVERBS_METHOD_GET_CONTEXT}:
		return 0, c.getContextMethod(cmd)
	case method{abi.UVERBS_OBJECT_DEVICE, abi.UVERBS_METHOD_QUERY_PORT}:
		return 0, c.queryPortMethod(cmd)
	case method{abi.UVERBS_OBJECT_CQ, abi.UVERBS_METHOD_CQ_DESTROY}:
		return 0, c.destroyMethod(cmd, abi.IB_USER_VERBS_CMD_DESTROY_CQ)
	case method{abi.UVERBS_OBJECT_QP, abi.UVERBS_METHOD_QP_DESTROY}:
		return 0, c.destroyMethod(cmd, abi.IB_USER_VERBS_CMD_DESTROY_QP)
	case method{abi.UVERBS_OBJECT_SRQ, abi.UVERBS_METHOD_SRQ_DESTROY}:
		return 0, c.destroyMethod(cmd, abi.IB_USER_VERBS_CMD_DESTROY_SRQ)
	case method{abi.UVERBS_OBJECT_MR, abi.UVERBS_METHOD_REG_DMABUF_MR}:
		// Libraries look for GPU memory with a descriptor of -1, and expect to fail.
		if int32(cmd.Attr(abi.UVERBS_ATTR_REG_DMABUF_MR_FD).Data) < 0 {
			return 0, unix.EOPNOTSUPP
		}
		return 0, c.Run(cmd, "ibv_reg_dmabuf_mr", func() error { return Unsupported("GPU memory, nor any other dma-buf") })
	}
	if serve := featureMethods[[2]uint16{cmd.message.ObjectID, cmd.message.MethodID}]; serve != nil {
		return 0, serve(c, cmd)
	}
	return 0, c.rings.Method(cmd, cmd.message.ObjectID, cmd.message.MethodID)
}

// load reads the header and the attributes, as a rule in one copy.
func (cmd *Command) load(addr uint64) error {
	message := abi.Bytes(&cmd.message)
	page := uint64(os.Getpagesize())
	have := max(headerSize, min(headerSize+usualAttrs*attrSize, int(page-addr%page)))
	if err := cmd.Process.Read(message[:have], addr); err != nil {
		return err
	}
	size := headerSize + int(cmd.message.NumAttrs)*attrSize
	switch {
	case size > len(message) || size != int(cmd.message.Length):
		return unix.EINVAL
	case size > have:
		return cmd.Process.Read(message[have:size], addr+uint64(have))
	}
	return nil
}

// Attr returns an empty attribute for one that is absent.
func (cmd *Command) Attr(id uint16) abi.UverbsAttr {
	for _, a := range cmd.message.attrs[:cmd.message.NumAttrs] {
		if a.AttrID == id {
			return a
		}
	}
	return abi.UverbsAttr{}
}

// Read fills dst from an input attribute, which may be longer.
func (cmd *Command) Read(id uint16, dst []byte) error {
	a := cmd.Attr(id)
	switch {
	case int(a.Len) < len(dst):
		return unix.ENOSPC
	case uintptr(a.Len) <= unsafe.Sizeof(a.Data):
		copy(dst, abi.Bytes(&a.Data))
		return nil
	}
	return cmd.Process.Read(dst, a.Data)
}

// Write gives an output attribute as much of src as it has room for.
func (cmd *Command) Write(id uint16, src []byte) error {
	a := cmd.Attr(id)
	return cmd.Process.Write(src[:min(len(src), int(a.Len))], a.Data)
}

// SetHandle gives the program the handle of a new object, in the attribute itself.
func (cmd *Command) SetHandle(id uint16, handle uint32) error {
	for i, a := range cmd.message.attrs[:cmd.message.NumAttrs] {
		if data := uint64(handle); a.AttrID == id {
			return cmd.Process.Write(abi.Bytes(&data), cmd.addr+uint64(headerSize+i*attrSize)+uint64(unsafe.Offsetof(a.Data)))
		}
	}
	return unix.EINVAL
}

// View returns the start of b as a T, which must hold no pointer.
func View[T any](b []byte) *T {
	var t *T
	_ = b[unsafe.Sizeof(*t):]
	return (*T)(unsafe.Pointer(unsafe.SliceData(b)))
}

// DriverRequest returns the driver's part of the request. What the program did not send is zero.
func DriverRequest[T any](cmd *Command) *T { return View[T](cmd.driverIn[:]) }

// DriverResponse returns the driver's part of the response, to be filled in.
func DriverResponse[T any](cmd *Command) *T { return View[T](cmd.driverOut[:]) }

// extendedResponse ends the response to an extended command, whose type is T.
func extendedResponse[T any](cmd *Command, resp *T) abi.UverbsExResp {
	size := min(uint32(unsafe.Sizeof(*resp)), uint32(cmd.Attr(abi.UVERBS_ATTR_CORE_OUT).Len))
	return abi.UverbsExResp{ResponseLength: size}
}
