package routing

// moves carries the entries of earlier tables over where they are still legal, and
// records the others. After one fault they are few, and only they need more work.
type moves struct {
	kept     [][]uint8 // the earlier rows, at least as long as the new ones
	lids     [][]int32 // network.lidsOf
	moved    []bool    // by LID: some switch has a new entry for it
	switches [][]int32 // by destination switch: those with a new entry for one of its LIDs
	any      bool
}

func newMoves(n *network, kept [][]uint8) *moves {
	return &moves{kept: kept, lids: n.lidsOf, moved: make([]bool, n.lids), switches: make([][]int32, n.size())}
}

// keepAll copies the old entries of switch u for destination d, and reports whether all
// are legal. If not, it may have copied only some.
func (m *moves) keepAll(row []uint8, u, d int32, legal *[256]bool) bool {
	old := m.kept[u][:len(row)]
	for _, lid := range m.lids[d] {
		port := old[lid]
		if !legal[port] {
			return false
		}
		row[lid] = port
	}
	return true
}

// keepSome puts the old entries that are legal back over new ones.
func (m *moves) keepSome(row []uint8, u, d int32, legal *[256]bool) {
	for _, lid := range m.lids[d] {
		if port := m.kept[u][lid]; legal[port] {
			row[lid] = port
		} else {
			m.moved[lid] = true
		}
	}
	m.switches[d], m.any = append(m.switches[d], u), true
}
