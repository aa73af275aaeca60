//go:build linux

package mlx5

import (
	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
)

// The events of DEVX objects do not go to the context's descriptors. They go to the channels that
// have subscribed to them, where each is the subscription's cookie and nothing more.

// maxSubscriptions is the most that one object can have.
const maxSubscriptions = 256

type subscription struct {
	channel *supervisor.Pipe
	event   uint16
	cookie  uint64
}

// eventCompletion is the firmware's number for the event of an armed CQ, and eventNumbers holds the others.
const eventCompletion = 0

var eventNumbers = map[adapter.EventType]uint16{
	adapter.EventPathMigrated: 0x01, adapter.EventEstablished: 0x02, adapter.EventSQDrained: 0x03, adapter.EventCQError: 0x04,
	adapter.EventQPFatal: 0x05, adapter.EventPathMigrationError: 0x07, adapter.EventQPRequestError: 0x10,
	adapter.EventQPAccessError: 0x11, adapter.EventSRQError: 0x12, adapter.EventLastWQE: 0x13, adapter.EventSRQLimit: 0x14,
}

// listener returns what takes the asynchronous events of o.
func (c *rings) listener(o *object) func(adapter.EventType) {
	return func(event adapter.EventType) {
		if number, ok := eventNumbers[event]; ok {
			c.deliver(o, number)
		}
	}
}

func (c *rings) deliver(o *object, event uint16) {
	for i := range o.subscriptions {
		if s := &o.subscriptions[i]; s.event == event {
			c.SendEvent(s.channel, abi.Bytes(&s.cookie))
		}
	}
}

func (c *rings) createEventChannel(cmd *uverbs.Command) error {
	if uint32(cmd.Attr(abi.MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_FLAGS).Data) != abi.MLX5_IB_UAPI_DEVX_CR_EV_CH_FLAGS_OMIT_DATA {
		return c.Run(cmd, "mlx5dv_devx_create_event_channel", func() error {
			return uverbs.Unsupported("data in DEVX events; give MLX5DV_DEVX_CREATE_EVENT_CHANNEL_FLAGS_OMIT_EV_DATA")
		})
	}
	_, fd, err := cmd.NewPipe(nil)
	if err != nil {
		return c.Run(cmd, "mlx5dv_devx_create_event_channel", func() error { return err })
	}
	return cmd.SetHandle(abi.MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE, uint32(fd))
}

func (c *rings) subscribe(cmd *uverbs.Command) error {
	const maxEvents = 16 // as in Linux
	var events [maxEvents]uint16
	size := int(cmd.Attr(abi.MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST).Len)
	if size == 0 || size%2 != 0 || size/2 > maxEvents {
		return unix.EINVAL
	}
	if err := cmd.Read(abi.MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST, abi.Bytes(&events)[:size]); err != nil {
		return err
	}
	fd, handle := int32(cmd.Attr(abi.MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_HANDLE).Data), cmd.Attr(abi.MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE)
	channel := cmd.Pipe(int(fd))
	return c.Run(cmd, "mlx5dv_devx_subscribe_devx_event", func() error {
		o, err := c.devx.object(handle.Data)
		switch {
		case handle.AttrID == 0 || cmd.Attr(abi.MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_NUM).AttrID != 0:
			return uverbs.Unsupported("DEVX events that concern no object, or that go to an eventfd")
		case err != nil:
			return err
		case channel == nil:
			return uverbs.Refuse(unix.EBADF, "descriptor %d is not an event channel", fd)
		case len(o.subscriptions)+size/2 > maxSubscriptions:
			return uverbs.Refuse(unix.ENOMEM, "a DEVX object has at most %d subscriptions", maxSubscriptions)
		}
		for _, event := range events[:size/2] {
			o.subscriptions = append(o.subscriptions, subscription{channel, event, cmd.Attr(abi.MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE).Data})
		}
		return nil
	})
}
