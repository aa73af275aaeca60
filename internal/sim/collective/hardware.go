package collective

import "github.com/softib/softib/internal/engine/clock"

// A Network keeps time, and carries messages between hosts.
type Network interface {
	Now() clock.Time
	After(span clock.Time, f func())
	// Send posts a message after a delay. If the message fails, delivered is never called.
	Send(hop Hop, size int, delay clock.Time, delivered func())
	// Span returns how long so many bytes take at the data rate of a port.
	Span(p *Port, size int) clock.Time
}

// A Port is a cabled port of an adapter.
type Port struct {
	// ID is the Network's own number for it.
	ID int
	// Rail is the same for the ports that have the same place in each host.
	Rail string
	// free is when collectives may next post a message on it.
	free clock.Time
}

// A Hop is the way of a message from one host to another. The zero Hop is a way inside one host.
type Hop struct{ From, To *Port }

// A GPU is where a rank runs.
type GPU struct {
	// Host is the same number for all GPUs of one host.
	Host int
	// Ports are the nearest to it. There is at least one.
	Ports []*Port
	// free is when its NVLink has sent all that it was given.
	free clock.Time
}

// An NVLink describes the link between the GPUs of a host.
type NVLink struct {
	// Rate is the bytes that each GPU can send in a second. 0 is no limit.
	Rate    float64
	Latency clock.Time
}

func (l NVLink) span(size int) clock.Time {
	if l.Rate == 0 {
		return 0
	}
	return clock.Time(float64(size) / l.Rate * float64(clock.Second))
}

// Pass moves data along a chain of a host's GPUs, for so many hops from the one at first.
// It returns how long that takes from now.
//
// All hops are booked at once, so the chain needs one timer and not one for each hop.
func (l NVLink) Pass(now clock.Time, gpus []*GPU, first, hops, size int) clock.Time {
	span := l.span(size)
	end := now + clock.Time(hops)*(span+l.Latency)
	for i := range hops {
		gpu := gpus[(first+i)%len(gpus)]
		gpu.free = max(gpu.free, now) + span
		end = max(end, gpu.free+l.Latency)
	}
	return end - now
}

// sendFromAll has each GPU send so many bytes at the same time, and returns how long that takes from now.
func (l NVLink) sendFromAll(now clock.Time, gpus []*GPU, size int) (longest clock.Time) {
	for i := range gpus {
		longest = max(longest, l.Pass(now, gpus, i, 1, size))
	}
	return longest
}
