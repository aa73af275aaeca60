//go:build linux

package umad

import (
	"syscall"

	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/supervisor"
)

// openSM marks the port as a subnet manager's. A second open waits for the first to close.
func (p *port) openSM(*supervisor.Call, *supervisor.Descriptor) (supervisor.File, error) {
	p.fabric.Enter()
	defer p.fabric.Leave()
	if p.node.Firewall {
		p.explain("a subnet manager was refused: %v", madport.ErrFirewall)
		return nil, syscall.EPERM
	}
	if p.claimed {
		return nil, supervisor.ErrWait
	}
	p.claimed, p.wasSM = true, p.node.Capabilities&mad.CapIsSM != 0
	madport.Of(p.node).SetCapability(mad.CapIsSM, true)
	if tell := madport.LayerOf(p.node.Node).OnManagerProgram; tell != nil {
		tell(p.node)
	}
	return smFile{p}, nil
}

// An smFile is an open issm device. Being open is all that it does.
type smFile struct{ port *port }

func (smFile) Read(*supervisor.Call, uint64, int) (int, error)     { return 0, syscall.EINVAL }
func (smFile) Write(*supervisor.Call, uint64, int) (int, error)    { return 0, syscall.EINVAL }
func (smFile) Ioctl(*supervisor.Call, uint32, uint64) (int, error) { return 0, syscall.ENOTTY }

func (f smFile) Close() {
	p := f.port
	p.fabric.Enter()
	defer p.fabric.Leave()
	p.claimed = false
	madport.Of(p.node).SetCapability(mad.CapIsSM, p.wasSM)
}
