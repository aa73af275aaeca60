package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/dma"
)

func (g *keyEntry) holds(addr, n uint64) bool {
	offset := addr - g.start
	return offset <= g.length && n <= g.length-offset
}

func (g *keyEntry) segment(addr, n uint64) dma.Segment {
	return dma.Segment{Space: g.space, Range: dma.Range{Addr: g.base + (addr - g.start), Len: n}}
}

func (g *keyEntry) String() string {
	if g.window != nil {
		return fmt.Sprintf("window %#x", g.key)
	}
	if g.indirect != nil {
		return fmt.Sprintf("indirect key %#x", g.key)
	}
	return fmt.Sprintf("region %#x", g.key)
}

// describeMiss says how a range fails to lie within g.
func (g *keyEntry) describeMiss(addr, n uint64) string {
	switch end := g.start + g.length; {
	case addr < g.start:
		return fmt.Sprintf("starts %d bytes before %v", g.start-addr, g)
	case addr > end:
		return fmt.Sprintf("starts %d bytes past the end of %v", addr-end, g)
	default:
		return fmt.Sprintf("ends %d bytes past the end of %v", n-(end-addr), g)
	}
}

func (a Access) String() string {
	switch {
	case a&LocalWrite != 0:
		return "LOCAL_WRITE"
	case a&RemoteWrite != 0:
		return "REMOTE_WRITE"
	case a&RemoteRead != 0:
		return "REMOTE_READ"
	case a&RemoteAtomic != 0:
		return "REMOTE_ATOMIC"
	case a&FlushPersistent != 0:
		return "FLUSH_PERSISTENT"
	}
	return "FLUSH_GLOBAL"
}

// local returns the region that allows access to all of e, or says why there is none.
func (pd *PD) local(e *SGE, need Access) (*keyEntry, string) {
	if e.LKey == NullKey && pd.adapter.HasNullKey {
		return &nullEntry, ""
	}
	g := pd.adapter.keyEntry(e.LKey)
	switch {
	case g == nil || g.window != nil:
		return nil, fmt.Sprintf("has L_Key %#x, which no region has", e.LKey)
	case g.pd != pd:
		return nil, fmt.Sprintf("uses %v, which is in another protection domain", g)
	case g.access&need != need:
		return nil, fmt.Sprintf("uses %v, which was registered without %v", g, need)
	case !g.holds(e.Addr, uint64(e.Len)):
		return nil, g.describeMiss(e.Addr, uint64(e.Len))
	}
	return g, ""
}

// checkLocal says why some part of a list cannot be accessed, if so.
func (pd *PD) checkLocal(sges []SGE, need Access) string {
	for i := range sges {
		if sges[i].Len == 0 {
			continue
		}
		if _, problem := pd.local(&sges[i], need); problem != "" {
			return problem
		}
	}
	return ""
}

// resolve gives j the n bytes of a list from offset on, or says why it cannot.
func (pd *PD) resolve(j *job, sges []SGE, offset, n int, need Access) string {
	for i := 0; n > 0; i++ {
		e := &sges[i]
		if offset >= int(e.Len) {
			offset -= int(e.Len)
			continue
		}
		g, problem := pd.local(e, need)
		if g == nil {
			return problem
		}
		part := min(int(e.Len)-offset, n)
		s := g.segment(e.Addr+uint64(offset), uint64(part))
		if problem := g.reach(j.qp, &s, need); problem != "" {
			return problem
		}
		j.add(s)
		offset, n = 0, n-part
	}
	return ""
}

func totalLen(sges []SGE) (n int) {
	for i := range sges {
		n += int(sges[i].Len)
	}
	return n
}

// remote returns the memory that a peer names, or says why it may not have it.
func (qp *QP) remote(key uint32, addr, n uint64, need Access) (dma.Segment, string) {
	g := qp.adapter.keyEntry(key)
	var problem string
	switch {
	case g == nil:
		problem = fmt.Sprintf("has R_Key %#x, which no region or window has", key)
	case g.pd != qp.pd:
		problem = fmt.Sprintf("uses %v, which is in another protection domain than the QP", g)
	case g.window != nil && g.window.bound == nil:
		problem = fmt.Sprintf("uses %v, which is not bound, or has been invalidated", g)
	case g.window != nil && g.window.qp != nil && g.window.qp != qp.owner():
		problem = fmt.Sprintf("uses %v, which another QP has bound", g)
	case g.access&need != need:
		problem = fmt.Sprintf("uses %v, which does not allow %v", g, need&^g.access)
	case !g.holds(addr, n):
		problem = g.describeMiss(addr, n)
	default:
		s := g.segment(addr, n)
		if need&(FlushGlobal|FlushPersistent) != 0 {
			return s, "" // a flush touches no memory
		}
		problem = g.reach(qp, &s, need)
		return s, problem
	}
	return dma.Segment{}, problem
}
