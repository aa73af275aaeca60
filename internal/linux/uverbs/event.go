//go:build linux

package uverbs

import (
	"cmp"
	"unsafe"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/abi"
)

// An eventPipe is a descriptor from which the program reads events; see supervisor.Pipe.
type eventPipe interface {
	Send(record []byte) bool
	Stage(record []byte) (flush func())
	Discard(size int, drop func(record []byte) bool) int
}

// completionVectors is how many interrupts a program may choose among. They are all alike.
const completionVectors = 8

// CheckVector refuses a completion vector that the adapter does not have.
func CheckVector(vector uint32) error {
	if vector >= completionVectors {
		return Invalid("completion vector %d is not below %d", int32(vector), completionVectors)
	}
	return nil
}

func openPipe(_ *Context, cmd *Command) (err error) {
	cmd.pipe, cmd.pipeFD, err = cmd.NewPipe(nil)
	return err
}

func (c *Context) getContext(cmd *Command, _ *abi.UverbsResponse, resp *abi.UverbsGetContextResp) error {
	if c.async != nil {
		return Invalid("the descriptor already has a context")
	}
	if err := c.rings.Greet(cmd); err != nil {
		return err
	}
	c.async = cmd.pipe
	c.unsubscribe = c.Adapter.Subscribe(func(e adapter.Event) {
		c.raise(c.async, uint64(e.Port), e.Type)
		for _, imported := range c.imports {
			c.raise(imported.pipe, uint64(e.Port), e.Type)
		}
		if e.Type == adapter.EventDeviceFatal {
			for q := range c.qps.all() {
				q.watchIfFailed()
			}
		}
	})
	*resp = abi.UverbsGetContextResp{AsyncFD: uint32(cmd.pipeFD), NumCompVectors: completionVectors}
	return nil
}

// getContextMethod is getContext as an ioctl method. libibverbs passes optional access flags, such as
// relaxed ordering, only to a context that was opened in this way.
func (c *Context) getContextMethod(cmd *Command) error {
	if err := cmd.readDriverPart(); err != nil {
		return err
	}
	if err := c.execute(cmd, handlers[abi.IB_USER_VERBS_CMD_GET_CONTEXT]); err != nil {
		return err
	}
	c.unclaimedAsyncFD.Store(int32(cmd.pipeFD) + 1)
	return cmp.Or(cmd.Write(abi.UVERBS_ATTR_UHW_OUT, cmd.driverOut[:]), cmd.describeContext())
}

// describeContext answers with what GET_CONTEXT and QUERY_CONTEXT both say, by the same ids.
func (cmd *Command) describeContext() error {
	return cmd.WriteNumbers(Numbers{
		abi.UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS: completionVectors,
		abi.UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT:     abi.IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS,
	})
}

// allocAsyncEvents gives a context its descriptor of asynchronous events. Each further one is for an imported context.
func (c *Context) allocAsyncEvents(cmd *Command) error {
	if fd := c.unclaimedAsyncFD.Swap(0) - 1; fd >= 0 {
		return cmd.SetHandle(abi.UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, uint32(fd))
	}
	return c.openImportedEvents(cmd)
}

func (*Context) createChannel(cmd *Command, _ *abi.UverbsResponse, resp *abi.UverbsHandle) error {
	resp.Handle = uint32(cmd.pipeFD)
	return nil
}

// raise gives the program an asynchronous event, and reports whether it could.
func (c *Context) raise(pipe eventPipe, element uint64, event adapter.EventType) bool {
	return pipe != nil && c.SendEvent(pipe, abi.Bytes(&abi.UverbsAsyncEventDesc{Element: element, EventType: uint32(event)}))
}

// SendEvent writes an event to a pipe, if possible once the fabric is unlocked. It reports whether there was room.
func (c *Context) SendEvent(pipe eventPipe, record []byte) bool {
	if flush := pipe.Stage(record); flush != nil {
		c.Fabric.AfterUnlock(flush)
		return true
	}
	sent := pipe.Send(record)
	if !sent {
		c.Adapter.Explain(why.Drop, 0, "an event was lost: the program has closed its descriptor, or has left too many unread")
	}
	return sent
}

// A source is a QP, a CQ or an SRQ as the subject of events. Destroying it waits, in
// libibverbs, until the program has acknowledged as many events as we say it has read.
type source struct {
	// cookie is the program's pointer to the object. Each event starts with it.
	cookie uint64
	raised uint32
	// events is set if an imported context made the object. Otherwise its events go to Context.async.
	events eventPipe
	// Listener, if set, takes the asynchronous events in place of either descriptor.
	Listener func(adapter.EventType)
}

func (s *source) raise(c *Context, event adapter.EventType) {
	if s.Listener != nil {
		s.Listener(event)
	} else if c.raise(cmp.Or(s.events, c.async), s.cookie, event) {
		s.raised++
	}
}

// withdraw takes back the asynchronous events not yet read, and returns how many were read.
func (s *source) withdraw(c *Context) uint32 {
	return s.withdrawFrom(cmp.Or(s.events, c.async), int(unsafe.Sizeof(abi.UverbsAsyncEventDesc{})), s.raised)
}

func (s *source) withdrawFrom(pipe eventPipe, size int, sent uint32) uint32 {
	if sent == 0 {
		return 0
	}
	return sent - uint32(pipe.Discard(size, func(record []byte) bool { return *View[uint64](record) == s.cookie }))
}
