package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/finding"
)

// A WindowType is 1 or 2.
type WindowType uint8

// The types of window. Type 1 serves any QP of its domain, and is replaced by binding
// it again. Type 2 serves only the QP that bound it, and must be invalidated first.
const (
	WindowType1 WindowType = 1
	WindowType2 WindowType = 2
)

// A Window gives remote access to part of a region, under a key of its own.
type Window struct {
	// Made is where a program made it, in a strict fabric.
	Made *finding.Stack
	keyEntry
	kind  WindowType
	bound *Region
	qp    *QP
}

// AllocWindow returns a window that is not bound.
func (pd *PD) AllocWindow(kind WindowType) (*Window, error) {
	if kind != WindowType1 && kind != WindowType2 {
		return nil, pd.adapter.Refuse(ErrInvalid, 0, "there is no window of type %d", kind)
	}
	if err := pd.claim(Windows); err != nil {
		return nil, err
	}
	w := &Window{kind: kind, Made: pd.adapter.Env.Caller}
	w.keyEntry = keyEntry{pd: pd, window: w}
	pd.adapter.addKey(&w.keyEntry)
	return w, nil
}

// Dealloc ends the window.
func (w *Window) Dealloc() {
	if a := w.pd.adapter; a.keyEntry(w.key) == &w.keyEntry {
		w.unbind()
		a.keys.remove(w.key >> 8)
		w.pd.release(Windows)
	}
}

func (w *Window) unbind() {
	if w.bound != nil {
		w.bound.windows--
	}
	w.bound, w.qp, w.space, w.access, w.length = nil, nil, nil, 0, 0
}

// bind carries out an OpBind, or says why it cannot. The window is found by its index
// alone, as providers differ in which low byte they send.
func (qp *QP) bind(b *Bind) string {
	g := qp.adapter.keys.get(b.WindowKey >> 8)
	if g == nil || g.window == nil || g.pd != qp.pd {
		return fmt.Sprintf("key %#x is not that of a window in the QP's protection domain", b.WindowKey)
	}
	w := g.window
	switch {
	case w.kind == WindowType2 && w.bound != nil:
		return fmt.Sprintf("type 2 window %#x is already bound; invalidate it first", w.key)
	case w.kind == WindowType2 && b.Len == 0:
		return "a type 2 window cannot be bound to 0 bytes"
	case w.kind == WindowType1 && b.Access&ZeroBased != 0:
		return "a type 1 window cannot be zero-based"
	}
	var region *keyEntry
	if b.Len != 0 {
		region = qp.adapter.keyEntry(b.RegionKey)
		if problem := qp.checkBindTarget(region, b); problem != "" {
			return problem
		}
	}
	w.unbind()
	w.key = w.key&^0xFF | b.NewKey&0xFF
	if region == nil {
		return ""
	}
	w.bound, w.space, w.access = region.region, region.space, b.Access
	w.start, w.length, w.base = b.Addr, b.Len, region.base+(b.Addr-region.start)
	w.bound.windows++
	if b.Access&ZeroBased != 0 {
		w.start = 0
	}
	if w.kind == WindowType2 {
		w.qp = qp
	}
	return ""
}

func (qp *QP) checkBindTarget(g *keyEntry, b *Bind) string {
	switch {
	case g == nil || g.region == nil || g.pd != qp.pd:
		return fmt.Sprintf("key %#x is not that of a region in the QP's protection domain", b.RegionKey)
	case g.access&MWBind == 0:
		return fmt.Sprintf("region %#x was registered without MW_BIND", g.key)
	case b.Access&(RemoteWrite|RemoteAtomic) != 0 && g.access&LocalWrite == 0:
		return fmt.Sprintf("the window would allow writing, but region %#x was registered without LOCAL_WRITE", g.key)
	case !g.holds(b.Addr, b.Len):
		return fmt.Sprintf("a window of %d bytes %s", b.Len, g.describeMiss(b.Addr, b.Len))
	}
	return ""
}

// invalidate ends the binding of a type 2 window, or says why it cannot.
func (qp *QP) invalidate(key uint32) string {
	g := qp.adapter.keyEntry(key)
	switch {
	case g == nil || g.pd != qp.pd:
		return fmt.Sprintf("key %#x is not valid in the QP's protection domain", key)
	case g.window == nil || g.window.kind != WindowType2:
		return fmt.Sprintf("key %#x is not that of a type 2 window, and nothing else can be invalidated", key)
	}
	g.window.unbind()
	return ""
}
