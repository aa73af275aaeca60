package hosts

import (
	"log/slog"

	"github.com/softib/softib/internal/engine/why"
)

// A warningLog takes the failures that no program is told of to the log, which may block.
type warningLog struct {
	waiting    chan why.Event
	stop, done chan struct{}
}

func newWarningLog(log *slog.Logger) *warningLog {
	l := &warningLog{make(chan why.Event, 64), make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(l.done)
		for {
			select {
			case event := <-l.waiting:
				log.Warn(event.String())
			case <-l.stop:
				if len(l.waiting) == 0 {
					return
				}
			}
		}
	}()
	return l
}

// add drops the warning if the log is far behind. "softib why" still has it.
func (l *warningLog) add(event why.Event) {
	select {
	case l.waiting <- event:
	default:
	}
}

func (l *warningLog) close() {
	close(l.stop)
	<-l.done
}
