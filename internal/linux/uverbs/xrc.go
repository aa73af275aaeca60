//go:build linux

package uverbs

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
)

// XRC domains and receive QPs are the only objects that several contexts share. Processes find a
// domain by a file that they all open, and a QP by its number. Each ends with its last handle.

// A domainKey names a domain: a file can stand for one on each adapter.
type domainKey struct {
	adapter       *adapter.Adapter
	device, inode uint64
}

// A domainFile is our descriptor of a domain's file. It keeps the inode's number from being
// given to another file, if this one is deleted.
type domainFile struct {
	fd  int
	key domainKey
}

// close does not wait, because the fabric is locked and a file system may be slow.
func (f *domainFile) close() {
	if f != nil {
		go unix.Close(f.fd)
	}
}

type sharedDomain struct {
	*adapter.XRCDomain
	// file is nil for a private domain.
	file    *domainFile
	handles int
	qps     map[wire.QPN]*sharedQP
}

// An xrcDomain is one handle of a domain.
type xrcDomain struct {
	*sharedDomain
	// users counts the SRQs and the handles of QPs that were made through this handle.
	users int
}

// A sharedQP is a receive QP. Each of its handles gets its events.
type sharedQP struct {
	*adapter.QP
	handles []*QP
}

func (p *Provider) checkXRC() error {
	if p.Capabilities&abi.IB_UVERBS_DEVICE_XRC == 0 {
		return Unsupported("XRC on the generic adapter; use a ConnectX model")
	}
	return nil
}

func openDomainFile(c *Context, cmd *Command) error {
	theirs := View[abi.UverbsOpenXRCD](cmd.in[:]).FD
	if err := c.provider.checkXRC(); err != nil || theirs == -1 {
		return err
	}
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/fd/%d", cmd.Thread, theirs), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == unix.ENOENT {
		return Refuse(unix.EBADF, "descriptor %d is not open", theirs)
	} else if err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		unix.Close(fd)
		return err
	}
	cmd.domainFile = &domainFile{fd, domainKey{c.Adapter, stat.Dev, stat.Ino}}
	return nil
}

func (c *Context) openXRCD(cmd *Command, req *abi.UverbsOpenXRCD, resp *abi.UverbsHandle) error {
	d, err := c.findDomain(cmd.domainFile, req.OFlags)
	if err != nil || d.file != cmd.domainFile {
		cmd.domainFile.close()
	}
	if err != nil {
		return err
	}
	d.handles++
	resp.Handle = c.xrcds.add(&xrcDomain{sharedDomain: d})
	return nil
}

// findDomain returns the domain of a file, or a new one. The errors are those of Linux.
func (c *Context) findDomain(file *domainFile, flags uint32) (*sharedDomain, error) {
	if file != nil {
		switch d := c.domains[file.key]; {
		case d != nil && flags&unix.O_EXCL != 0:
			return nil, Invalid("the file already has an XRC domain, and the flags have O_EXCL")
		case d != nil:
			return d, nil
		case flags&unix.O_CREAT == 0:
			return nil, Refuse(unix.EAGAIN, "the file has no XRC domain on this adapter, and the flags lack O_CREAT")
		}
	}
	domain, err := c.Adapter.AllocXRCDomain()
	if err != nil {
		return nil, err
	}
	d := &sharedDomain{XRCDomain: domain, file: file, qps: map[wire.QPN]*sharedQP{}}
	if file != nil {
		if c.domains == nil {
			c.domains = map[domainKey]*sharedDomain{}
		}
		c.domains[file.key] = d
	}
	return d, nil
}

func (c *Context) closeXRCD(_ *Command, req *abi.UverbsHandle, _ *none) error {
	_, err := c.xrcds.destroy(req.Handle, c.closeDomain)
	return err
}

func (c *Context) closeDomain(d *xrcDomain) error {
	if d.users > 0 {
		return Refuse(unix.EBUSY, "the program still has %d QPs or SRQs in the XRC domain", d.users)
	}
	if d.handles--; d.handles > 0 {
		return nil
	}
	if d.file != nil {
		delete(c.domains, d.file.key)
		d.file.close()
	}
	return d.Dealloc()
}

func (c *Context) createXRCSRQ(cmd *Command, domainHandle, cqHandle uint32, req *abi.UverbsCreateSRQ, resp *abi.UverbsCreateSRQResp) error {
	domain, noDomain := c.xrcds.find(domainHandle)
	cq, noCQ := c.cqs.find(cqHandle)
	if err := cmp.Or(c.provider.checkXRC(), noDomain, noCQ); err != nil {
		return err
	}
	s := &SRQ{domain: domain, cq: cq}
	if err := c.makeSRQ(cmd, s, req, resp); err != nil {
		return err
	}
	resp.SRQN = s.Number()
	domain.users++
	if cq.load.queued += s.leastAsked(); c.IsStrict() {
		cq.checkLoad(0, fmt.Sprintf("the CQ of SRQ %#x", s.Number()))
	}
	return nil
}

// createReceiveQP gets the handle of an XRC domain in place of a protection domain's.
func (c *Context) createReceiveQP(req *abi.UverbsQPInit, resp *abi.UverbsCreateQPResp) error {
	d, err := c.xrcds.find(req.PDHandle)
	if err = cmp.Or(c.provider.checkXRC(), err); err != nil {
		return err
	}
	shared := new(sharedQP)
	if shared.QP, err = d.CreateQP(); err != nil {
		return err
	}
	shared.EnableChaos(adapter.Spared{})
	c.observe(shared.QP)
	shared.OnEvent = func(event adapter.EventType) {
		for _, q := range shared.handles {
			q.raise(q.context, event)
		}
	}
	d.qps[shared.Number()] = shared
	*resp = c.addHandle(d, shared, req.UserHandle)
	return nil
}

func (c *Context) openQP(_ *Command, req *abi.UverbsOpenQP, resp *abi.UverbsCreateQPResp) error {
	d, err := c.xrcds.find(req.PDHandle)
	if err = cmp.Or(c.provider.checkXRC(), err); err != nil {
		return err
	}
	shared := d.qps[wire.QPN(req.QPN)]
	switch {
	case req.QPType != abi.IB_UVERBS_QPT_XRC_TGT:
		return Invalid("only a QP of type IBV_QPT_XRC_RECV can be opened")
	case shared == nil:
		return Invalid("the XRC domain has no receive QP %#x: it is in another domain, or every process has closed it", req.QPN)
	}
	*resp = c.addHandle(d, shared, req.UserHandle)
	return nil
}

func (c *Context) addHandle(d *xrcDomain, shared *sharedQP, cookie uint64) abi.UverbsCreateQPResp {
	q := &QP{QP: shared.QP, context: c, source: source{cookie: cookie}, shared: shared, domain: d}
	shared.handles = append(shared.handles, q)
	d.users++
	return abi.UverbsCreateQPResp{QPHandle: c.qps.add(q), QPN: uint32(q.Number())}
}

// closeShared ends one handle of a receive QP, and with the last the QP.
func (q *QP) closeShared() error {
	q.domain.users--
	q.shared.handles = slices.DeleteFunc(q.shared.handles, func(other *QP) bool { return other == q })
	if len(q.shared.handles) > 0 {
		return nil
	}
	delete(q.domain.qps, q.Number())
	return q.Destroy()
}
