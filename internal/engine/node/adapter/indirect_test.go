package adapter_test

import (
	"errors"
	"testing"

	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
)

// twoPieces describes a key for 8,000 bytes at address 64. Its first region starts 100 bytes into its first piece.
func (h *host) twoPieces() (in Indirect, second *Region) {
	first, second := h.register(100, 3996, allAccess), h.register(4096, 4096, allAccess)
	return Indirect{
		Start: 64, Len: 8000, Access: allAccess, Tag: 7, PieceLen: 4096, Pieces: []Piece{{first.Key(), base}, {second.Key(), base + 4096}},
	}, second
}

func TestIndirectKeysMoveAddresses(t *testing.T) {
	r := virtualRig(t)
	r.a.scramble(1)
	x, _ := r.pair(RC)
	from, _ := r.a.twoPieces()
	to, _ := r.b.twoPieces()
	local, remote := must(r.a.pd.CreateIndirectKey(from)), must(r.b.pd.CreateIndirectKey(to))
	x.post(SendWR{Op: OpWrite, SGEs: []SGE{{Addr: 64 + 100, Len: 7000, LKey: local.Key()}}, RemoteAddr: 64 + 1000, RKey: remote.Key()})
	r.drain(&x.sent, Success)
	r.same("written", r.b.mem[1000:8000], r.a.mem[100:7100])
	r.equal("tag", remote.Key()&0xFF, 7)
}

func TestIndirectKeysReachNoMoreThanTheirRegions(t *testing.T) {
	for cause, c := range map[string]struct {
		offset uint64
		change func(*IndirectKey, *Region)
	}{
		"starts 1 bytes before region":         {99, func(*IndirectKey, *Region) {}},
		"1 bytes past the end of indirect key": {7901, func(*IndirectKey, *Region) {}},
		"has been deregistered":                {4000, func(_ *IndirectKey, second *Region) { _ = second.Deregister() }},
		"which no region or window has":        {200, func(k *IndirectKey, _ *Region) { k.Destroy() }},
	} {
		r := virtualRig(t)
		x, _ := r.pair(RC)
		in, second := r.b.twoPieces()
		key := must(r.b.pd.CreateIndirectKey(in))
		c.change(key, second)
		x.post(SendWR{Op: OpWrite, SGEs: r.a.sge(0, 100), RemoteAddr: 64 + c.offset, RKey: key.Key()})
		r.drain(&x.sent, RemoteAccessError)
		r.explains(cause)
	}
}

func TestIndirectKeysThatAreRefused(t *testing.T) {
	r := virtualRig(t)
	foreign := must(must(r.b.AllocPD()).Register(r.b.region.Memory()))
	for name, c := range map[string]struct {
		change func(*Indirect)
		want   error
	}{
		"too few pieces": {func(in *Indirect) { in.Len = 8193 }, ErrInvalid},
		"another domain": {func(in *Indirect) { in.Pieces[1].Key = foreign.Key() }, ErrInvalid},
		"a gap":          {func(in *Indirect) { in.Pieces[1].Addr++ }, ErrUnsupported},
	} {
		in, _ := r.b.twoPieces()
		c.change(&in)
		if _, err := r.b.pd.CreateIndirectKey(in); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
