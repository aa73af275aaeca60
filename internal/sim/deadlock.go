package sim

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

func waitingLanes(p *link.Port) iter.Seq[wire.VL] {
	return func(yield func(wire.VL) bool) {
		for rest := p.Waiting(); rest != 0 && yield(wire.VL(bits.TrailingZeros16(rest))); {
			rest &= rest - 1
		}
	}
}

// appendDebts adds one for each lender.
func appendDebts(debts []debt, holder link.Channel) []debt {
	for lender, blocks := range holder.Debts() {
		i := slices.IndexFunc(debts, func(d debt) bool { return d.lender == lender })
		if i < 0 {
			i, debts = len(debts), append(debts, debt{holder: holder, lender: lender})
		}
		debts[i].blocks += blocks
	}
	return debts
}

// findDeadlock is given the debts to channels that cannot send and have no credits coming.
// Such a channel is dead if all its credits are held by dead channels. It returns a cycle
// of dead channels, each waiting for the next, or nil.
func findDeadlock(debts []debt) []link.Channel {
	for before := -1; len(debts) != before; {
		before = len(debts)
		held := make(map[link.Channel]int)
		for _, d := range debts {
			held[d.lender] += d.blocks
		}
		debts = slices.DeleteFunc(debts, func(d debt) bool {
			return held[d.holder] == 0 || held[d.lender] < d.lender.Port.Owed(d.lender.VL)
		})
	}
	if len(debts) == 0 {
		return nil
	}
	waitsFor := make(map[link.Channel]link.Channel)
	for _, d := range debts {
		waitsFor[d.lender] = d.holder
	}
	seen := make(map[link.Channel]int)
	var path []link.Channel
	for c := debts[0].lender; ; c = waitsFor[c] {
		if i, again := seen[c]; again {
			return path[i:]
		}
		seen[c], path = len(path), append(path, c)
	}
}
