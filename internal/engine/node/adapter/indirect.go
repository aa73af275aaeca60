package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/dma"
)

// A Piece is one entry in the list of an indirect key: a place in a region.
type Piece struct {
	Key  uint32
	Addr uint64
}

// Indirect describes an indirect key.
type Indirect struct {
	// Requests name the first byte of the first piece by Start, and may reach Len bytes from there.
	Start, Len uint64
	Access     Access
	// Tag is the key's low byte.
	Tag uint8
	// Each piece has PieceLen bytes, and must follow the one before it in memory. It may reach
	// outside its region, and requests to that part fail.
	PieceLen uint64
	Pieces   []Piece
}

// An IndirectKey gives regions another key and other addresses, as a KSM key does on a ConnectX.
// It does not keep its regions from being deregistered: each request looks them up again.
type IndirectKey struct {
	keyEntry
	pieceLen uint64
	pieces   []Piece
}

// CreateIndirectKey returns a key that counts as one of the adapter's regions. It keeps in.Pieces.
func (pd *PD) CreateIndirectKey(in Indirect) (*IndirectKey, error) {
	a := pd.adapter
	if in.Len == 0 || in.PieceLen == 0 || (in.Len-1)/in.PieceLen >= uint64(len(in.Pieces)) || in.Start+in.Len < in.Start {
		return nil, a.Refuse(ErrInvalid, 0, "%d pieces of %d bytes do not make an indirect key of %d bytes at %#x", len(in.Pieces), in.PieceLen, in.Len, in.Start)
	}
	k := &IndirectKey{pieceLen: in.PieceLen, pieces: in.Pieces}
	k.keyEntry = keyEntry{pd: pd, access: in.Access, start: in.Start, length: in.Len, indirect: k}
	for i, piece := range in.Pieces {
		g := k.regionOf(piece)
		if g == nil {
			return nil, a.Refuse(ErrInvalid, 0, "piece %d of an indirect key has key %#x, which no region of its protection domain has", i, piece.Key)
		}
		if i == 0 {
			k.space, k.base = g.space, g.segment(piece.Addr, 0).Addr
		}
		if !k.isInPlace(g, i) {
			return nil, a.Refuse(ErrUnsupported, 0, "piece %d of an indirect key does not follow the one before it in memory, as softib requires", i)
		}
		if g.access&LocalWrite == 0 {
			k.access &^= LocalWrite | RemoteWrite | RemoteAtomic
		}
	}
	if err := pd.claim(Regions); err != nil {
		return nil, err
	}
	a.addKey(&k.keyEntry)
	k.key = k.key&^0xFF | uint32(in.Tag)
	return k, nil
}

// Destroy ends the key. Copies that are already queued still happen: see AfterCopies.
func (k *IndirectKey) Destroy() {
	if a := k.pd.adapter; a.keyEntry(k.key) == &k.keyEntry {
		a.keys.remove(k.key >> 8)
		k.pd.release(Regions)
	}
}

func (k *IndirectKey) regionOf(piece Piece) *keyEntry {
	if g := k.pd.adapter.keyEntry(piece.Key); g != nil && g.region != nil && g.pd == k.pd {
		return g
	}
	return nil
}

// isInPlace reports whether piece i, in region g, is the memory that the key stands for.
func (k *IndirectKey) isInPlace(g *keyEntry, i int) bool {
	return g.space == k.space && g.segment(k.pieces[i].Addr, 0).Addr == k.base+uint64(i)*k.pieceLen
}

// reachPieces is keyEntry.reach for an indirect key. It also says if the regions do not allow the access.
func (k *IndirectKey) reachPieces(qp *QP, s *dma.Segment, need Access) string {
	for offset, left := s.Addr-k.base, s.Len; left > 0; {
		i, within := int(offset/k.pieceLen), offset%k.pieceLen
		g, addr, n := k.regionOf(k.pieces[i]), k.pieces[i].Addr+within, min(left, k.pieceLen-within)
		switch {
		case g == nil || !k.isInPlace(g, i) || g.access&LocalWrite == 0 && k.access&(LocalWrite|RemoteWrite|RemoteAtomic) != 0:
			return fmt.Sprintf("uses %v, whose region %#x has been deregistered or changed", &k.keyEntry, k.pieces[i].Key)
		case !g.holds(addr, n):
			return fmt.Sprintf("uses %v, and %s", &k.keyEntry, g.describeMiss(addr, n))
		}
		if r := g.region; r.changed {
			if s.Space != k.space && s.Space != dma.Space(r.pin) {
				return fmt.Sprintf("uses %v across two regions whose mappings the program has changed, which softib cannot follow", &k.keyEntry)
			}
			s.Space = r.pin
			r.reportIfStale(qp, &k.keyEntry, g.segment(addr, n).Range, need)
		}
		offset, left = offset+n, left-n
	}
	return ""
}
