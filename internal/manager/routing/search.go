package routing

// batchSize is how many destination switches one search covers: one for each bit of a word.
const batchSize = 64

// A search finds every shortest legal next hop towards a batch of destination switches.
// Bit i of each word below is about destination i of the batch.
//
// With a rank, a legal path climbs to lower ranks and then only descends. Such paths can
// close no cycle of channels, and they join all pairs if each switch but the first has a
// neighbour of lower rank.
type search struct {
	net  *network
	rank []int32 // nil allows every path

	// allowed says, for each channel, which destinations it may carry.
	allowed []uint64
	// rounds[h][u] holds the destinations that u was settled for in round h. Every
	// allowed channel leads to an earlier round.
	rounds [][]uint64

	seen, front, held []uint64
	descends          []uint64 // the switch has a shortest route that only descends
	bound             []uint64 // and must take it, as packets come down to it
}

func newSearch(n *network, rank []int32) *search {
	words := func() []uint64 { return make([]uint64, n.size()) }
	return &search{
		net: n, rank: rank, allowed: make([]uint64, len(n.chans)),
		seen: words(), front: words(), held: words(), descends: words(), bound: words(),
	}
}

// run searches outwards from at most batchSize destinations.
func (s *search) run(dests []int32) {
	for _, words := range [][]uint64{s.allowed, s.seen, s.front, s.held, s.descends, s.bound} {
		clear(words)
	}
	s.rounds = s.rounds[:0]
	start := s.newRound()
	for i, d := range dests {
		start[d], s.seen[d], s.front[d], s.descends[d] = 1<<i, 1<<i, 1<<i, 1<<i
	}
	all := ^uint64(0) >> (batchSize - len(dests))
	for s.advance(all) {
	}
	if s.rank == nil {
		return
	}
	for i, c := range s.net.chans {
		if s.rank[c.to] < s.rank[c.from] {
			s.allowed[i] &^= s.bound[c.from]
		}
	}
}

func (s *search) newRound() []uint64 {
	h := len(s.rounds)
	if h < cap(s.rounds) && s.rounds[:h+1][h] != nil {
		s.rounds = s.rounds[:h+1]
		clear(s.rounds[h])
	} else {
		s.rounds = append(s.rounds, make([]uint64, s.net.size()))
	}
	return s.rounds[h]
}

// advance takes one step of the breadth-first search, and reports whether it reached a new switch.
// The search goes on through a drained switch only when it has no other way to go on.
func (s *search) advance(all uint64) bool {
	fresh := s.newRound()
	for u := range int32(len(fresh)) {
		if want := all &^ s.seen[u]; want != 0 {
			fresh[u] = s.settle(u, want)
		}
	}
	var moving uint64
	for u, found := range fresh {
		s.seen[u] |= found
		if s.net.drained[u] {
			s.held[u] |= found
		} else {
			s.front[u] = found
			moving |= found
		}
	}
	released := uint64(0)
	for u, drained := range s.net.drained {
		if drained {
			s.front[u] = s.held[u] &^ moving
			s.held[u] &= moving
			released |= s.front[u]
		}
	}
	return moving|released != 0
}

func (s *search) settle(u int32, want uint64) (found uint64) {
	allowed := s.allowed[s.net.first[u]:]
	for i, c := range s.net.out(u) {
		via := s.front[c.to] & want
		if via == 0 {
			continue
		}
		if s.rank != nil && s.rank[c.to] > s.rank[u] {
			via &= s.descends[c.to]
			s.descends[u] |= via
			s.bound[c.to] |= via
		}
		allowed[i] |= via
		found |= via
	}
	return found
}

// reached lists the switches that reach destination i of the batch, nearest first.
func (s *search) reached(i int) []int32 {
	order := make([]int32, 0, s.net.size())
	for _, round := range s.rounds {
		for u, word := range round {
			if word>>i&1 != 0 {
				order = append(order, int32(u))
			}
		}
	}
	return order
}
