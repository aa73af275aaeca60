package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// An extended reliable connection (XRC) is one direction of an RC connection. The send QP is only
// a requester, and the receive QP only a responder. The receive QP has no queue, CQ or protection
// domain of its own: each request names an SRQ of the QP's XRC domain, and gets those of the SRQ.
// So one connection reaches all the processes of a host.

// An XRCDomain ties receive QPs to the SRQs that they may use.
type XRCDomain struct {
	// pd counts the domain's QPs and SRQs. It has no regions, so no key is valid in it.
	pd *PD
}

// AllocXRCDomain returns a new domain. It counts against the quota of protection domains.
func (a *Adapter) AllocXRCDomain() (*XRCDomain, error) {
	pd, err := a.AllocPD()
	if err != nil {
		return nil, err
	}
	return &XRCDomain{pd}, nil
}

// Dealloc ends a domain that has no QP or SRQ.
func (d *XRCDomain) Dealloc() error {
	if d.pd.users > 0 {
		return d.pd.adapter.Refuse(ErrBusy, 0, "the XRC domain still has %d QPs or SRQs", d.pd.users)
	}
	return d.pd.Dealloc()
}

// CreateSRQ returns an XRC SRQ. The keys of its requests, and those of peers that name it, are in pd.
func (d *XRCDomain) CreateSRQ(pd *PD, queue RecvQueue, cq *CQ) (*SRQ, error) {
	if a := d.pd.adapter; d.pd.freed || pd.adapter != a || cq.adapter != a || cq.destroyed {
		return nil, a.Refuse(ErrInvalid, 0, "an XRC SRQ needs an XRC domain, a protection domain and a CQ of one adapter")
	}
	s, err := pd.CreateSRQ(queue)
	if err != nil {
		return nil, err
	}
	s.domain, s.cq = d, cq
	d.pd.users++
	cq.users++
	return s, nil
}

// CreateQP returns a receive QP in the reset state. A send QP is made by PD.CreateQP, and is in no XRC domain.
func (d *XRCDomain) CreateQP() (*QP, error) {
	qp, err := d.pd.newQP(QPConfig{Type: XRCRecv, Send: noSends{}, NoCredits: true})
	if err != nil {
		return nil, err
	}
	qp.domain, qp.config.Recv = d, (*xrcReceives)(qp)
	return qp, nil
}

// ignoredAttrs are the attributes of the half that an XRC QP lacks. Linux takes them out of the mask.
var ignoredAttrs = [...]AttrMask{
	XRCSend: AttrMaxDestReads | AttrMinRNRTimer,
	XRCRecv: AttrMaxReads | AttrRetryCount | AttrRNRRetry,
}

// selectSRQ makes a receive QP act for the SRQ that t names, or rejects t.
func (qp *QP) selectSRQ(t *link.Train) bool {
	var problem string
	switch r, srq := &qp.resp, qp.adapter.srqs.get(t.SRQ); {
	case srq == nil:
		problem = "which does not exist"
	case srq.domain == nil:
		problem = "which is not an XRC SRQ"
	case srq.domain != qp.domain:
		problem = "which is in another XRC domain than the QP"
	case srq != r.srq && (r.midMessage != 0 || r.hasRecv):
		problem = fmt.Sprintf("in the middle of a message for SRQ %#x", r.srq.number)
	default:
		r.srq, qp.pd = srq, srq.pd
		return true
	}
	qp.reject(t, wire.NAKInvalidRDRequest, fmt.Sprintf("a request from LID %d names SRQ %#x, %s", t.SLID, t.SRQ, problem))
	return false
}

// useDomainOf gives an XRC receive QP the protection domain of an SRQ. A read needs that again
// for each train of its response, because later requests may have named other SRQs meanwhile.
func (qp *QP) useDomainOf(srqNumber uint32) {
	if qp.xrc != XRCRecv {
		return
	}
	qp.pd = qp.domain.pd
	if srq := qp.adapter.srqs.get(srqNumber); srq != nil && srq.domain == qp.domain {
		qp.pd = srq.pd
	}
}

// xrcReceives is the receive queue of an XRC receive QP. A QP that fails leaves the SRQs' requests alone.
type xrcReceives QP

func (qp *xrcReceives) Take(wr *RecvWR) bool { return qp.attr.State != Error && qp.resp.srq.take(wr) }
func (*xrcReceives) Len() int                { return 0 }
func (*xrcReceives) Reset()                  {}

// noSends is its send queue.
type noSends struct{}

func (noSends) Next(*SendWR) bool { return false }
func (noSends) Retire()           {}
func (noSends) Reset()            {}
