package daemon

import (
	"context"

	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/uverbs"
)

func init() {
	equip(func(in *Instance, h *host) error {
		driver := &uverbs.Driver{Fabric: in.Fabric, Warn: warningsService.of(in).add}
		if in.Parts != nil {
			driver.Linger = func(behind func() bool) { in.mesh.Linger(behind) } // there is no mesh yet
		}
		for i, index := range h.Adapters {
			driver.Mount(h.Root, h.Devices[i], in.Fabric.Adapter(index))
		}
		return nil
	})
}

// A warningLog takes the warnings of a strict fabric to the log, which may block.
type warningLog struct {
	waiting    chan why.Event
	stop, done chan struct{}
}

var warningsService = newService("warnings", beforeSubnet, func(in *Instance, _ context.Context) (*warningLog, error) {
	l := &warningLog{make(chan why.Event, 64), make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(l.done)
		for {
			select {
			case event := <-l.waiting:
				in.Log.Warn(event.String())
			case <-l.stop:
				if len(l.waiting) == 0 {
					return
				}
			}
		}
	}()
	return l, nil
})

// add drops the warning if the log is far behind. "softib why" still has it.
func (l *warningLog) add(event why.Event) {
	select {
	case l.waiting <- event:
	default:
	}
}

func (l *warningLog) Close() error {
	close(l.stop)
	<-l.done
	return nil
}
