package cluster

import (
	"context"
	"fmt"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/topology"
)

// Calls to a manager that is a program go in band, from its own port. All that is in this
// file gives up the lock while it waits for them.

// A Program is a subnet manager that runs on a host, such as "softib sm run" or OpenSM.
type Program struct {
	Port *node.Port
	Name string
	// Info is zero if the program did not answer.
	Info mad.SMInfo

	cluster *Cluster
	subnet  int
	ticket  uint64
}

// Programs finds the managers that the cluster did not start, and asks each who it is.
func (c *Cluster) Programs(ctx context.Context) (list []*Program) {
	for i, n := range c.Nodes {
		for _, p := range n.Common().Ports {
			if p == nil || p.Capabilities&mad.CapIsSM == 0 {
				continue
			}
			at := topology.Endpoint{Node: i, Port: p.Number}
			if m := c.managerAt(at); m == nil || !m.Running() {
				list = append(list, &Program{Port: p, Name: c.PortName(at), cluster: c, subnet: c.SubnetOf(at)})
			}
		}
	}
	for _, p := range list {
		if response, err := c.exchange(ctx, p.Port, madport.Address{LID: wire.PermissiveLID}, manager.TicketRequest(agent.MKey(p.Port))); err == nil {
			p.Info, p.ticket = manager.ParseTicket(response)
		}
	}
	return list
}

// TakesCommands reports whether the program is softib's, and has the active port that they need.
func (p *Program) TakesCommands() bool { return p.ticket != 0 && p.Port.State == link.Active }

// Execute passes a command to a program that takes them.
func (p *Program) Execute(ctx context.Context, command manager.Command) (manager.View, error) {
	to := madport.Of(p.Port).Manager()
	to.LID = p.Port.LID
	response, err := p.cluster.exchange(ctx, p.Port, to, command.Request(p.ticket))
	if err != nil {
		return manager.View{}, fmt.Errorf("the subnet manager at %s: %w", p.Name, err)
	}
	return manager.ParseAnswer(response)
}

// SettlePrograms returns when the masters among the programs have finished their sweeps.
func (c *Cluster) SettlePrograms(ctx context.Context) {
	const pause = 5 * clock.Millisecond
	for _, p := range c.Programs(ctx) {
		for p.TakesCommands() {
			if v, err := p.Execute(ctx, manager.Command{}); err != nil || v.Status.Settled || v.Status.State != mad.SMMaster {
				break
			}
			_ = c.Wait(ctx, nil, c.Clock.Now().Add(pause)) // if the context has ended, so does Execute
		}
	}
}

// A Master is one of softib's managers that is in charge of a subnet, wherever it runs.
type Master struct {
	// View is as it was when the master was found.
	manager.View
	Name   string
	Subnet int

	execute func(manager.Command) (manager.View, error)
}

// Execute passes a command to the master.
func (m *Master) Execute(command manager.Command) error {
	_, err := m.execute(command)
	return err
}

// FindMasters returns the cluster's own masters, and the programs that are masters and take commands.
func (c *Cluster) FindMasters(ctx context.Context) (list []*Master, err error) {
	programs := c.Programs(ctx)
	for _, m := range c.Masters() {
		list = append(list, &Master{Name: m.Name(), Subnet: m.Subnet, execute: m.Execute})
	}
	for _, p := range programs {
		if p.TakesCommands() && p.Info.State == mad.SMMaster {
			list = append(list, &Master{Name: p.Name, Subnet: p.subnet, execute: func(command manager.Command) (manager.View, error) {
				return p.Execute(ctx, command)
			}})
		}
	}
	for _, m := range list {
		if m.View, err = m.execute(manager.Command{Describe: true}); err != nil {
			return nil, err
		}
	}
	return list, nil
}
