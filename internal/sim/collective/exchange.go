package collective

import "slices"

// An outbox sends from one host to the GPU at one position in each other host, the next host first.
type outbox struct {
	*operation
	kind        Kind
	from, index int
	// senders are the host's GPUs that have a piece for each receiver.
	senders []*GPU
	piece   int

	// The receiver is so many hosts ahead, and has so many bytes to come.
	ahead, left int
	sent        int
}

// exchange runs a collective in which ranks send straight to each other. A host gathers its pieces for
// a far GPU over NVLink, and sends them from its own adapter on that GPU's rail. NCCL calls this PXN.
func (op *operation) exchange(kind Kind, size int) {
	piece := divideUp(size, op.ranks)
	mostGPUs := len(slices.MaxFunc(op.hosts, func(a, b *host) int { return len(a.gpus) - len(b.gpus) }).gpus)
	hosts := op.hosts
	if kind == Scatter {
		hosts = hosts[:1]
	}
	for i, h := range hosts {
		senders := h.gpus
		if kind == Scatter {
			senders = senders[:1]
		}
		for index := range mostGPUs {
			o := &outbox{operation: op, kind: kind, from: i, index: index, senders: senders, piece: piece}
			for range slicesInFlight {
				op.unfinished++
				o.nextSlice()
			}
		}
		if len(h.gpus) > 1 && (kind != Gather || i == 0) {
			op.unfinished++
			op.network.After(op.nvlink.sendFromAll(op.network.Now(), senders, (len(h.gpus)-1)*piece), op.endPart)
		}
	}
}

// receiver returns the GPU that is being sent to, or nil if that host has none to receive.
func (o *outbox) receiver() *GPU {
	to := (o.from + o.ahead) % len(o.hosts)
	if o.index >= len(o.hosts[to].gpus) || o.kind == Gather && (to != 0 || o.index != 0) {
		return nil
	}
	return o.hosts[to].gpus[o.index]
}

func (o *outbox) nextSlice() {
	for o.left == 0 {
		if o.ahead++; o.ahead >= len(o.hosts) {
			o.endPart()
			return
		}
		if o.receiver() != nil {
			o.left = o.piece * len(o.senders)
		}
	}
	size, farPorts, ports := min(o.left, maxSlice), o.receiver().Ports, o.hosts[o.from].ports
	hop := Hop{ports[(o.index+o.sent)%len(ports)], farPorts[o.sent%len(farPorts)]}
	if i := slices.IndexFunc(ports, func(p *Port) bool { return p.Rail == hop.To.Rail }); i >= 0 {
		hop.From = ports[i]
	}
	o.left -= size
	o.sent++
	if len(o.hosts[o.from].gpus) == 1 {
		o.send(hop, size, o.nextSlice)
		return
	}
	// One of the senders is at the adapter already.
	each := size / len(o.senders) * (len(o.senders) - 1) / len(o.senders)
	o.network.After(o.nvlink.sendFromAll(o.network.Now(), o.senders, each), func() { o.send(hop, size, o.nextSlice) })
}
