//go:build linux

package uverbs

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/memmap"
)

// An advice is a request to prefetch parts of on-demand regions.
type advice struct {
	pd, kind, flags uint32
	list            []abi.UverbsSGE
}

// A prefetched range is one that must be mapped for an advice to succeed.
type prefetched struct {
	dma.Range
	thread int
}

// adviseMR serves ibv_advise_mr. Our copies use the program's own page tables, so the adapter
// has none to fill. What remains is to refuse all that Linux refuses.
func (c *Context) adviseMR(cmd *Command) error {
	const name, sgeSize = "ibv_advise_mr", int(unsafe.Sizeof(abi.UverbsSGE{}))
	list := make([]byte, cmd.Attr(abi.UVERBS_ATTR_ADVISE_MR_SGE_LIST).Len)
	if err := cmd.Read(abi.UVERBS_ATTR_ADVISE_MR_SGE_LIST, list); err != nil {
		return err
	}
	a := advice{pd: cmd.Word(abi.UVERBS_ATTR_ADVISE_MR_PD_HANDLE), kind: cmd.Word(abi.UVERBS_ATTR_ADVISE_MR_ADVICE), flags: cmd.Word(abi.UVERBS_ATTR_ADVISE_MR_FLAGS)}
	for ; len(list) >= sgeSize; list = list[sgeSize:] {
		a.list = append(a.list, *View[abi.UverbsSGE](list))
	}
	var ranges []prefetched
	if err := c.Run(cmd, name, func() (err error) { ranges, err = c.checkAdvice(cmd, &a); return err }); err != nil {
		return err
	}
	for _, r := range ranges {
		problem, err := memmap.Unmapped(r.thread, r.Range, a.kind == abi.IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE)
		if err := badMemory(problem, err); err != nil {
			return c.Run(cmd, name, func() error { return err })
		}
	}
	return nil
}

func (c *Context) checkAdvice(cmd *Command, a *advice) (ranges []prefetched, err error) {
	pd, err := c.pds.find(a.pd)
	switch {
	case !c.provider.Paging:
		return nil, errNoPaging
	case err != nil:
		return nil, err
	case a.flags&^abi.IB_UVERBS_ADVISE_MR_FLAG_FLUSH != 0 || len(a.list) == 0:
		return nil, Invalid("it needs at least one SGE, and has no flag but FLUSH")
	case a.kind > abi.IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT:
		return nil, Refuse(unix.EOPNOTSUPP, "there is no advice %d", a.kind)
	}
	for _, e := range a.list {
		r, err := c.advisedRegion(pd, e.LKey, a.kind)
		if err != nil {
			return nil, err
		}
		// Without FLUSH, Linux prefetches in the background, and tells nobody of a bad address.
		if a.flags == 0 {
			continue
		}
		m := r.Memory()
		offset, thread := e.Addr-m.IOVA, cmd.Thread
		if offset > m.Len || uint64(e.Length) > m.Len-offset {
			return nil, Refuse(unix.EFAULT, "%d bytes at %#x are not all in region %#x", e.Length, e.Addr, e.LKey)
		}
		if r.owner != cmd.Process {
			thread = r.owner.Pid()
		}
		if a.kind != abi.IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT {
			ranges = append(ranges, prefetched{dma.Range{Addr: m.Addr + offset, Len: uint64(e.Length)}, thread})
		}
	}
	return ranges, nil
}

func (c *Context) advisedRegion(pd *adapter.PD, key, kind uint32) (*region, error) {
	switch r := c.byKey[key]; {
	case r == nil:
		return nil, Refuse(unix.ENOENT, "no region has L_Key %#x", key)
	case r.PD() != pd:
		return nil, Refuse(unix.EPERM, "region %#x is in another protection domain", key)
	case r.Memory().Access&adapter.OnDemand == 0:
		return nil, Invalid("region %#x was registered without ON_DEMAND", key)
	case kind == abi.IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE && r.Memory().Access&writing == 0:
		return nil, Refuse(unix.EPERM, "region %#x was registered without LOCAL_WRITE", key)
	default:
		return r, nil
	}
}
