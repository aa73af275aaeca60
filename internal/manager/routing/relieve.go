package routing

// relieve gives each switch whose route to a LID crosses a hot channel its cheapest choice.
func (b *balancer) relieve(tg target, lid int32) (moves int) {
	b.prepareIdle(tg, lid)
	for i := len(b.order) - 1; i > 0; i-- {
		u, choices := b.order[i], b.choices[b.first[i]:b.first[i+1]]
		if b.flow[u] > 0 && len(choices) > 1 && b.crossesHot(u) && b.movable(u, lid) && b.move(u, choices, tg, lid) {
			moves++
		}
	}
	return moves
}

// prepareIdle points each switch that carries nothing for a LID along its cheapest way,
// ready for routes that move to it.
func (b *balancer) prepareIdle(tg target, lid int32) {
	b.cost[b.order[0]] = 0
	for i := 1; i < len(b.order); i++ {
		u := b.order[i]
		best := b.next[u]
		cost := b.unit[best] + b.cost[b.net.chans[best].to]
		if b.flow[u] == 0 && tg.count == 1 && b.movable(u, lid) {
			for _, c := range b.choices[b.first[i]:b.first[i+1]] {
				if other := b.unit[c] + b.cost[b.net.chans[c].to]; other < cost {
					best, cost = c, other
				}
			}
			b.work += int(b.first[i+1]-b.first[i]) / 4
			b.setNext(u, best, lid)
		}
		b.cost[u] = cost
	}
}

func (b *balancer) movable(u, lid int32) bool {
	return b.moves == nil || !b.fixed[u] && b.moves.kept[u][lid] != b.tables.row(u)[lid]
}

func (b *balancer) setNext(u, c, lid int32) {
	b.next[u], b.tables.row(u)[lid] = c, b.net.chans[c].port
}

func (b *balancer) crossesHot(u int32) bool {
	for c := b.next[u]; c != arrives; c = b.next[b.net.chans[c].to] {
		if b.hot[c] {
			return true
		}
	}
	return false
}

// move takes the routes that leave u off their path, and puts them on the cheapest.
func (b *balancer) move(u int32, choices []int32, tg target, lid int32) bool {
	const worthwhile = 0.999
	routes, old := b.flow[u], b.next[u]
	b.loadPath(old, -routes)
	best, cost := old, worthwhile*b.pathPrice(old, routes, 1e300)
	for _, c := range choices {
		// The price is convex, so the first route's is a bound on the others'.
		if c == old || b.unit[c]*float64(routes) >= cost || tg.count > 1 && b.joinsSibling(u, c, tg, lid) {
			continue
		}
		if other := b.pathPrice(c, routes, cost); other < cost {
			best, cost = c, other
		}
	}
	b.loadPath(best, routes)
	b.setNext(u, best, lid)
	return best != old
}

// pathPrice adds up the prices from a channel to the destination, until they pass a limit.
func (b *balancer) pathPrice(c, routes int32, limit float64) (sum float64) {
	for ; c != arrives && sum < limit; c = b.next[b.net.chans[c].to] {
		sum += b.price(c, routes)
		b.work++
	}
	return sum
}

func (b *balancer) loadPath(c, routes int32) {
	for ; c != arrives; c = b.next[b.net.chans[c].to] {
		b.load[c] += routes
		b.unit[c] = b.price(c, 1)
		b.flow[b.net.chans[c].to] += routes
	}
}

// joinsSibling reports whether taking c would bring a LID closer to another of its port.
func (b *balancer) joinsSibling(u, c int32, tg target, lid int32) bool {
	to, row := b.net.chans[c].to, b.tables.row(u)
	for other := tg.lid; other < tg.lid+tg.count; other++ {
		taken := b.net.at(u, row[other])
		if other != lid && (taken == c || b.net.chans[taken].to == to && b.net.chans[b.next[u]].to != to) {
			return true
		}
	}
	return false
}
