package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/scenario"
)

// arrange plans the traffic among some hosts. To is empty unless the scenario gave it.
func (t *traffic) arrange(hosts, to []*host) error {
	switch t.Pattern {
	case scenario.Flows:
		return t.arrangeFlows()
	case scenario.PingPong, scenario.Stream, scenario.Incast:
		return t.arrangePairs(hosts, to)
	default:
	}
	n := len(hosts)
	if n < 2 {
		return fmt.Errorf("%s needs at least two hosts", t.Pattern)
	}
	messages, size := float64(n), t.size
	switch t.Pattern {
	case scenario.Permutation:
		t.sendTo(hosts, t.derange(hosts))
	case scenario.Shift:
		shift := (cmp.Or(t.Shift, n/2)%n + n) % n
		if shift == 0 {
			return fmt.Errorf("a shift of %d among %d hosts has each send to itself", t.Shift, n)
		}
		t.sendTo(hosts, slices.Concat(hosts[shift:], hosts[:shift]))
	case scenario.Uniform:
		for i, h := range hosts {
			t.repeat(h, 1, func(int) *host { return hosts[(i+1+t.rand.IntN(n-1))%n] })
		}
	case scenario.AllToAll:
		messages *= float64(n - 1)
		for i, h := range hosts {
			t.repeat(h, n-1, func(k int) *host { return hosts[(i+1+k%(n-1))%n] })
		}
	case scenario.RingAllReduce:
		messages, size = messages*2*float64(n-1), (t.size+n-1)/n
		t.run.planWork(t.start, func() { t.ring(hosts, size) })
	default:
		messages *= 2
		t.run.planWork(t.start, func() { t.tree(hosts) })
	}
	return t.afford(messages, size)
}

// sendTo pairs senders with receivers, which take turns if they are fewer.
func (t *traffic) sendTo(from, to []*host) {
	for i, h := range from {
		t.repeat(h, 1, func(int) *host { return to[i%len(to)] })
	}
}

// derange returns a random order in which no host has its own place, nor, if that can be
// avoided, that of another port of its machine.
func (t *traffic) derange(hosts []*host) []*host {
	to := slices.Clone(hosts)
	for i := len(to) - 1; i > 0; i-- { // Sattolo's shuffle makes one cycle
		j := t.rand.IntN(i)
		to[i], to[j] = to[j], to[i]
	}
	for i, h := range hosts {
		for start, k := t.rand.IntN(len(to)), 0; k < len(to) && to[i].machine() == h.machine(); k++ {
			if j := (start + k) % len(to); to[j].machine() != h.machine() && hosts[j].machine() != h.machine() {
				to[i], to[j] = to[j], to[i]
			}
		}
	}
	return to
}

// arrangePairs is for the patterns with named receivers. Without any, the last host receives.
func (t *traffic) arrangePairs(from, to []*host) error {
	if len(to) == 0 {
		to = from[len(from)-1:]
	}
	from = slices.DeleteFunc(slices.Clone(from), func(h *host) bool {
		return slices.Contains(to, h) && (t.Hosts == nil || t.To == nil || t.Pattern == scenario.Incast)
	})
	if len(from) == 0 {
		return fmt.Errorf("%s needs a sender and a receiver that differ", t.Pattern)
	}
	if t.Hosts == nil && t.Pattern != scenario.Incast {
		from = from[:min(len(from), len(to))]
	}
	if len(to) > len(from) {
		return fmt.Errorf("%s has %d receivers for %d senders: each sender has one receiver", t.Pattern, len(to), len(from))
	}
	for i, h := range from {
		if to[i%len(to)] == h {
			return fmt.Errorf("%v would send to itself", h)
		}
	}
	if t.Pattern != scenario.PingPong {
		t.sendTo(from, to)
		return t.afford(float64(len(from)), t.size)
	}
	for i, h := range from {
		t.run.planWork(t.start, func() { t.volley(h, to[i%len(to)], 2*min(t.Count, scenario.Endless/2)) })
	}
	return t.afford(2*float64(len(from)), t.size)
}

func (t *traffic) send(from, to *host, size int, then func()) {
	t.sender(from).send(to, size, nil, t.run.Clock.Now(), then)
}

// volley sends so many messages to and fro, each when the one before has been delivered.
func (t *traffic) volley(from, to *host, left int) {
	if left > 0 {
		t.send(from, to, t.size, func() { t.volley(to, from, left-1) })
	}
}

// ring passes each piece of the vector round twice: once to reduce it, and once to share it.
func (t *traffic) ring(hosts []*host, piece int) {
	steps := 2 * (len(hosts) - 1)
	var pass func(i, left int)
	pass = func(i, left int) {
		if next := (i + 1) % len(hosts); left > 0 {
			t.send(hosts[i], hosts[next], piece, func() { pass(next, left-1) })
		}
	}
	for i := range hosts {
		pass(i, min(t.Count, scenario.Endless/steps)*steps)
	}
}

// tree reduces the whole vector up a binary tree, and sends the result back down.
func (t *traffic) tree(hosts []*host) {
	heard, rounds := make([]int, len(hosts)), make([]int, len(hosts))
	children := func(i int) []*host { return hosts[min(2*i+1, len(hosts)):min(2*i+3, len(hosts))] }
	var up, down func(i int)
	// up is called when a host may have all that it waits for.
	up = func(i int) {
		if heard[i] < len(children(i)) {
			return
		}
		if heard[i] = 0; i == 0 {
			down(0)
			return
		}
		parent := (i - 1) / 2
		t.send(hosts[i], hosts[parent], t.size, func() { heard[parent]++; up(parent) })
	}
	down = func(i int) {
		for k, child := range children(i) {
			t.send(hosts[i], child, t.size, func() { down(2*i + 1 + k) })
		}
		if rounds[i]++; rounds[i] < t.Count {
			up(i)
		}
	}
	for i := range hosts {
		up(i)
	}
}

func (t *traffic) arrangeFlows() error {
	bytes := 0
	for i := range t.Flows {
		f := &t.Flows[i]
		from, to, err := t.run.endsOf(f)
		if err != nil {
			return textfile.Errorf(t.File, f.Line, "%v", err)
		}
		bytes += int(f.Size)
		t.run.planWork(t.start+clock.FromDuration(f.Start), func() {
			for range t.Count {
				t.sender(from).send(to, int(f.Size), f.SL, t.run.Clock.Now(), nil)
			}
		})
	}
	const mostMessages = 1 << 23
	if t.Count > mostMessages/len(t.Flows) {
		return fmt.Errorf("%d flows, %d times each, are more than the limit of %d", len(t.Flows), t.Count, mostMessages)
	}
	return t.afford(1, bytes)
}

// endsOf takes the first port of a machine that has several.
func (r *run) endsOf(f *scenario.Flow) (from, to *host, _ error) {
	sources, err := r.hostsNamed(f.From)
	sinks, err2 := r.hostsNamed(f.To)
	if err := cmp.Or(err, err2); err != nil {
		return nil, nil, err
	}
	from, to = sources[0], sinks[0]
	switch {
	case from.machine() != sources[len(sources)-1].machine() || to.machine() != sinks[len(sinks)-1].machine():
		return nil, nil, errors.New("a flow has one host at each end, and not a range")
	case from.down || to.down:
		return nil, nil, errors.New("one end of the flow is down")
	case from == to:
		return nil, nil, fmt.Errorf("%s would send to itself", f.From)
	}
	return from, to, from.reaches(to)
}
