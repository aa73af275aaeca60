//go:build linux

package ucma

import (
	"slices"
	"time"

	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/linux/supervisor"
)

// Linux rejects a request at once if its port has no listener. Some servers tell their client to
// connect, and only then listen: qperf once it has bound its port, and perftest over an earlier
// connection to the same port. On a cluster the server nearly always wins that race, because it has a
// core of its own while the client resolves a route. Here it may be waiting for a core.
//
// So a request waits while the server is at work, until that has had the processor time that a
// cluster would have given it. A server that sleeps, or waits for an event, gets no time.

const (
	// headStart is that processor time. It is generous, because each trapped call costs some of it.
	headStart = 10 * time.Millisecond
	// A server is asleep if it has not run for idleLooks looks in a row.
	lookEvery = time.Millisecond
	idleLooks = 3
)

// expectListener implements ibcm.Manager.Expected.
func (d *device) expectListener(service uint64) bool {
	if d.awaited[service] != nil {
		return true
	}
	i := slices.IndexFunc(d.ids.slots, func(e *endpoint) bool { return e != nil && e.id.MayListenAt(service) })
	if i < 0 {
		return false
	}
	server, listening := d.ids.slots[i].file.process, make(chan struct{})
	d.awaited[service] = listening
	go func() {
		giveHeadStart(server, listening)
		d.fabric.Do(func() {
			if d.awaited[service] == listening {
				delete(d.awaited, service)
				d.host.CM.EndWait(service)
			}
		})
	}()
	return true
}

// giveHeadStart returns when the server listens, is asleep, or has had its time.
func giveHeadStart(server *supervisor.Process, listening <-chan struct{}) {
	looks, limit := time.NewTicker(lookEvery), time.After(ibcm.MaxEarlyWait.Duration())
	defer looks.Stop()
	_, start := server.Activity()
	for idle, last := 0, start; idle < idleLooks && last-start < headStart; {
		select {
		case <-looks.C:
		case <-listening:
			return
		case <-limit:
			return
		}
		working, used := server.Activity()
		if idle++; working || used != last {
			idle, last = 0, used
		}
	}
}

// noteListener follows a successful listen.
func (e *endpoint) noteListener(r *request) {
	d, service := e.file.device, e.id.Service()
	if listening := d.awaited[service]; listening != nil {
		close(listening)
		delete(d.awaited, service)
		e.reportLateListener(r)
	}
}
