package collective

import "slices"

// ringHops returns how many ranks each piece of the data is passed to.
func (g *Group) ringHops(kind Kind) int {
	if kind == AllReduce || kind == Barrier {
		return 2 * (g.ranks - 1) // once round to reduce it, and once to share it
	}
	return g.ranks - 1
}

// A place is a rank's position in a ring, which passes all GPUs of a host and then goes to the next host.
type place struct{ host, gpu int }

// A lap carries slices round a ring, one after the other. Several laps run at once from each rank.
type lap struct {
	*operation
	channel    int
	start      place
	hops, size int
	// slices have yet to start.
	slices int

	// The slice on its way is at a place, with some hops left.
	at   place
	left int
	// These are methods, bound once.
	onLeave, onArrive func()
}

// rings runs a collective on one ring for each channel. In a broadcast or a reduce, the data passes
// the ring once from its first rank. In the others, each rank starts an equal piece.
func (op *operation) rings(kind Kind, size int) {
	channels := op.channelsFor(size)
	starts, laps := []place{{}}, slicesInFlight*len(op.hosts)
	fewestSlices := 2 * laps
	if kind != Broadcast && kind != Reduce {
		// A host's adapter stays busy if a few slices start in the host, from one GPU or from several.
		starts, laps, fewestSlices = op.places(), slicesInFlight, divideUp(slicesInFlight*len(op.hosts), op.ranks)
	}
	piece := divideUp(size, channels*len(starts))
	count := max(divideUp(piece, maxSlice), min(fewestSlices, divideUp(piece, minSlice)))
	for i := range min(laps, count) {
		for channel := range channels {
			for _, start := range slices.Backward(starts) {
				l := &lap{operation: op, channel: channel, start: start, hops: op.ringHops(kind), size: divideUp(piece, count), slices: divideUp(count-i, laps)}
				l.onLeave, l.onArrive = l.leave, l.arrive
				op.unfinished++
				l.nextSlice()
			}
		}
	}
}

func (g *Group) places() (all []place) {
	for i, h := range g.hosts {
		for gpu := range h.gpus {
			all = append(all, place{i, gpu})
		}
	}
	return all
}

func (l *lap) nextSlice() {
	if l.slices == 0 {
		l.endPart()
		return
	}
	l.slices--
	l.at, l.left = l.start, l.hops
	l.crossHost()
}

// crossHost passes the slice over NVLink to the host's last GPU, or as far as it has to go.
// Each channel enters the host at another GPU.
func (l *lap) crossHost() {
	gpus := l.hosts[l.at.host].gpus
	hops := min(l.left, len(gpus)-1-l.at.gpu)
	if l.left -= hops; hops == 0 {
		l.leave()
		return
	}
	entry := l.channel * len(gpus) / l.channels
	l.network.After(l.nvlink.Pass(l.network.Now(), gpus, entry+l.at.gpu, hops, l.size), l.onLeave)
}

func (l *lap) leave() {
	if l.left == 0 {
		l.nextSlice()
		return
	}
	from := l.hosts[l.at.host]
	l.at = place{host: (l.at.host + 1) % len(l.hosts)}
	l.send(Hop{from.ports[l.channel], l.hosts[l.at.host].ports[l.channel]}, l.size, l.onArrive)
}

func (l *lap) arrive() {
	l.left--
	l.crossHost()
}
