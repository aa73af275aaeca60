//go:build linux

package umad

import (
	"encoding/binary"
	"sync/atomic"
	"syscall"

	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

// maxAgents is Linux's limit for one open file.
const maxAgents = 32

// A file is an open umad device.
type file struct {
	port  *port
	inbox inbox
	// withPKey selects the longer header.
	withPKey atomic.Bool

	// The fabric's lock guards the rest.
	agents [maxAgents]*agent
	// used is set by the first registration, which settles the header.
	used bool
}

// An agent is a registration, and the MADs that it has under way.
type agent struct {
	*madport.Agent
	id uint32
	// pending is their length in all.
	pending int
}

func (p *port) openMAD(_ *supervisor.Call, d *supervisor.Descriptor) (supervisor.File, error) {
	return newFile(p, d.SetReady), nil
}

func newFile(p *port, setReady func(bool)) *file {
	f := &file{port: p, inbox: inbox{setReady: setReady}}
	f.inbox.announce = f.inbox.showState
	return f
}

// Ioctl implements supervisor.File.
func (f *file) Ioctl(c *supervisor.Call, request uint32, arg uint64) (int, error) {
	switch request {
	case abi.IB_USER_MAD_REGISTER_AGENT:
		return 0, f.registerAgent(c.Process, arg)
	case abi.IB_USER_MAD_REGISTER_AGENT2:
		return 0, f.registerAgent2(c.Process, arg)
	case abi.IB_USER_MAD_UNREGISTER_AGENT:
		var id uint32
		if err := load(c.Process, arg, &id); err != nil {
			return 0, err
		}
		return 0, f.unregister(id)
	case abi.IB_USER_MAD_ENABLE_PKEY:
		return 0, f.enablePKey()
	}
	return 0, syscall.ENOTTY
}

func (f *file) enablePKey() error {
	f.port.fabric.Enter()
	defer f.port.fabric.Leave()
	if f.used {
		return syscall.EINVAL
	}
	f.withPKey.Store(true)
	return nil
}

func (f *file) registerAgent(p *supervisor.Process, arg uint64) error {
	var old abi.UserMADRegReq
	if err := load(p, arg, &old); err != nil {
		return err
	}
	mask := old.MethodMask
	return f.register(p, arg, false, &abi.UserMADRegReq2{
		QPN: uint32(old.QPN), MgmtClass: old.MgmtClass, MgmtClassVersion: old.MgmtClassVersion, RMPPVersion: old.RMPPVersion,
		MethodMask: [2]uint64{uint64(mask[0]) | uint64(mask[1])<<32, uint64(mask[2]) | uint64(mask[3])<<32},
		OUI:        uint32(old.OUI[0])<<16 | uint32(old.OUI[1])<<8 | uint32(old.OUI[2]),
	})
}

func (f *file) registerAgent2(p *supervisor.Process, arg uint64) error {
	var r abi.UserMADRegReq2
	if err := load(p, arg, &r); err != nil {
		return err
	}
	if r.Flags&^abi.IB_USER_MAD_REG_FLAGS_CAP != 0 {
		// The refusal tells the program which flags there are.
		r.Flags = abi.IB_USER_MAD_REG_FLAGS_CAP
		if err := store(p, arg, &r); err != nil {
			return err
		}
		return syscall.EINVAL
	}
	return f.register(p, arg, true, &r)
}

// register adds an agent, and writes its id at arg.
func (f *file) register(p *supervisor.Process, arg uint64, withPKey bool, r *abi.UserMADRegReq2) error {
	if !valid(r) {
		return syscall.EINVAL
	}
	id, err := f.add(r, withPKey)
	if err != nil {
		return err
	}
	if err = store(p, arg, id); err != nil {
		_ = f.unregister(id) // it fails only if another thread has done it
	}
	return err
}

func valid(r *abi.UserMADRegReq2) bool {
	// Linux's tables end at these.
	const maxOUI, maxClass, maxVersion = 1<<24 - 1, 0x4F, 0x82
	class := mad.Class(r.MgmtClass)
	if r.QPN > 1 || r.RMPPVersion > mad.RMPPVersion || r.OUI > maxOUI {
		return false
	}
	switch {
	case class == 0:
		return r.Flags&abi.IB_USER_MAD_USER_RMPP == 0
	case class > maxClass && !class.IsSM(), r.MgmtClassVersion > maxVersion, class.HasOUI() && r.OUI == 0:
		return false
	}
	return class.IsSM() == (r.QPN == 0) && (r.RMPPVersion == 0 || class.HasRMPP())
}

func (f *file) add(r *abi.UserMADRegReq2, withPKey bool) (uint32, error) {
	f.port.fabric.Enter()
	defer f.port.fabric.Leave()
	a := new(agent)
	for f.agents[a.id] != nil {
		if a.id++; a.id == maxAgents {
			return 0, syscall.ENOMEM
		}
	}
	registration := madport.Registration{
		RawRMPP: r.RMPPVersion == 0 || r.Flags&abi.IB_USER_MAD_USER_RMPP != 0,
		Receive: func(msg *madport.Message) { f.received(a, msg) },
	}
	if r.MgmtClass != 0 {
		registration.Class, registration.Version = mad.Class(r.MgmtClass), r.MgmtClassVersion
		registration.Methods, registration.OUI = r.MethodMask, r.OUI
	}
	var err error
	if a.Agent, err = madport.Of(f.port.node).Register(registration); err != nil {
		f.port.explain("a management agent for class %#02x was refused: %v", r.MgmtClass, err)
		return 0, syscall.EINVAL
	}
	if withPKey && !f.used {
		f.withPKey.Store(true)
	}
	f.agents[a.id], f.used = a, true
	return a.id, nil
}

func (f *file) unregister(id uint32) error {
	f.port.fabric.Enter()
	defer f.port.fabric.Leave()
	if id >= maxAgents || f.agents[id] == nil {
		return syscall.EINVAL
	}
	f.agents[id].Close()
	f.agents[id] = nil
	return nil
}

// Close implements supervisor.File.
func (f *file) Close() {
	f.port.fabric.Enter()
	defer f.port.fabric.Leave()
	for _, a := range f.agents {
		if a != nil {
			a.Close()
		}
	}
}

func load(p *supervisor.Process, addr uint64, v any) error {
	b := make([]byte, binary.Size(v))
	if err := p.Read(b, addr); err != nil {
		return err
	}
	_, err := binary.Decode(b, binary.NativeEndian, v)
	return err
}

func store(p *supervisor.Process, addr uint64, v any) error {
	b, err := binary.Append(nil, binary.NativeEndian, v)
	if err != nil {
		return err
	}
	return p.Write(b, addr)
}
