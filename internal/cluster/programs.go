package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/topology"
)

// Calls to a manager that is a program go in band, from its own port. All that is in this
// file gives up the lock while it waits for them.

// A Program is a subnet manager that runs on a host, such as "softib sm run" or OpenSM.
type Program struct {
	Port   *node.Port
	Name   string
	Subnet int
	// Info is zero if the program did not answer.
	Info mad.SMInfo

	cluster *Cluster
	ticket  uint64
}

// Programs finds the managers that the cluster did not start, and asks each who it is.
func (c *Cluster) Programs(ctx context.Context) (list []*Program) {
	c.eachPort(func(at topology.Endpoint, p *node.Port) {
		if p.Capabilities&mad.CapIsSM == 0 {
			return
		}
		if m := c.ManagerAt(at); m == nil || !m.Running() {
			list = append(list, &Program{Port: p, Name: c.PortName(at), cluster: c, Subnet: c.SubnetOf(at)})
		}
	})
	for _, p := range list {
		p.identify(ctx)
	}
	return list
}

func (p *Program) identify(ctx context.Context) {
	request := manager.TicketRequest(agent.MKey(p.Port))
	if response, err := p.cluster.exchange(ctx, p.Port, madport.Address{LID: wire.PermissiveLID}, request); err == nil {
		p.Info, p.ticket = manager.ParseTicket(response)
	}
}

// TakesCommands reports whether the program is softib's, and has the active port that they need.
func (p *Program) TakesCommands() bool { return p.ticket != 0 && p.Port.State == link.Active }

// IsForeign reports whether the program has taken its role, and is not softib's.
func (p *Program) IsForeign() bool { return p.ticket == 0 && p.Info.State >= mad.SMStandby }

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

// UpdatePrograms gives the latest changes to the programs. One that cannot take them now gets them when it can.
func (c *Cluster) UpdatePrograms(ctx context.Context) {
	if !c.changed {
		return
	}
	for _, p := range c.Programs(ctx) {
		if !p.update(ctx) {
			c.keepUpdating(p.Port)
		}
	}
}

// update reports whether there is nothing more to try: the program has the changes, or will never take them.
func (p *Program) update(ctx context.Context) bool {
	c := p.cluster
	if p.TakesCommands() {
		changes := &c.changes[p.Subnet]
		_, err := p.Execute(ctx, manager.Command{Follow: changes})
		return err == nil && changes == &c.changes[p.Subnet]
	}
	foreign := p.Port.State == link.Active && p.IsForeign()
	if foreign && !c.changes[p.Subnet].IsEmpty() {
		c.Explain(why.Event{Place: p.Port.Place(), Kind: why.Warning, Cause: "the subnet manager here is not softib's, so as the master " +
			"it applies only its own files, and not the fabric's tenants, partitions, drains or QoS"})
	}
	return foreign
}

// catchUp is told of a program that has just started a manager.
func (c *Cluster) catchUp(port *node.Port) {
	if c.changed {
		c.keepUpdating(port)
	}
}

// keepUpdating tries in the background until the program at a port has the changes, or has ended.
func (c *Cluster) keepUpdating(port *node.Port) {
	const firstPause, longestPause = clock.Millisecond, 200 * clock.Millisecond
	if c.lagging[port] {
		return
	}
	c.lagging[port] = true
	go c.Do(func() { // programs run only on the live clock
		defer delete(c.lagging, port)
		ctx := context.Background()
		for pause := firstPause; ; pause = min(2*pause, longestPause) {
			programs := c.Programs(ctx)
			i := slices.IndexFunc(programs, func(p *Program) bool { return p.Port == port })
			if i < 0 || programs[i].update(ctx) || errors.Is(c.Wait(ctx, &c.managerEvent, c.Clock.Now().Add(pause)), fabric.ErrClosed) {
				return
			}
		}
	})
}

// A Master is one of softib's managers that is in charge of a subnet, wherever it runs.
type Master struct {
	manager.View
	Name   string
	Subnet int
}

// Command gives a command to the cluster's own masters, and to the programs that are masters and take commands.
func (c *Cluster) Command(ctx context.Context, command manager.Command) (list []Master, err error) {
	programs := c.Programs(ctx)
	for _, m := range c.Masters() {
		list = append(list, Master{m.Execute(command), m.Name(), m.Subnet})
	}
	for _, p := range programs {
		if p.TakesCommands() && p.Info.State == mad.SMMaster {
			view, err := p.Execute(ctx, command)
			if err != nil {
				return nil, err
			}
			list = append(list, Master{view, p.Name, p.Subnet})
		}
	}
	return list, nil
}
