package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/transport"
	"github.com/softib/softib/topology"
)

// A Manager is a subnet manager at a port of the cluster. It can be stopped and started again.
type Manager struct {
	// Manager is nil while it is stopped.
	*manager.Manager
	At topology.Endpoint
	// Subnet is a position in the topology's Subnets.
	Subnet int

	cluster *Cluster
	spec    topology.Manager
	// isDefault says that nobody chose At.
	isDefault bool
	// unpowered says that it stopped with its node, and is to start with it.
	unpowered bool
	// adaptive says that it has turned adaptive routing on.
	adaptive bool
	check    link.Work
	log      manager.Logger
	// saved is the state that it last stopped with.
	saved []state.Change
	file  *state.Writer
}

// Managers returns every manager that was ever started.
func (c *Cluster) Managers() []*Manager { return c.managers }

// Masters returns the managers that are in charge of a subnet.
func (c *Cluster) Masters() []*Manager {
	return slices.DeleteFunc(slices.Clone(c.managers), func(m *Manager) bool { return !m.Running() || m.Status().State != mad.SMMaster })
}

// ManagerAt returns the manager at a port, running or not, or nil.
func (c *Cluster) ManagerAt(e topology.Endpoint) *Manager {
	if i := slices.IndexFunc(c.managers, func(m *Manager) bool { return m.At == e }); i >= 0 {
		return c.managers[i]
	}
	return nil
}

// StartManager starts a manager at a port of the fabric file.
func (c *Cluster) StartManager(spec topology.Manager) (*Manager, error) {
	e, err := c.Index.AnyEndPort(spec.At)
	if err != nil {
		return nil, err
	}
	return c.StartManagerAt(e, spec)
}

// StartManagerAt starts a manager. One that was stopped at that port comes back with its state,
// and with its priority unless spec gives another.
func (c *Cluster) StartManagerAt(e topology.Endpoint, spec topology.Manager) (*Manager, error) {
	switch m := c.ManagerAt(e); {
	case m == nil:
		m = c.newManager(e, c.SubnetOf(e), spec)
		return m, m.open()
	case m.Running():
		return nil, fmt.Errorf("a subnet manager already runs at %s", m.Name())
	default:
		if spec.Priority != nil || spec.Stay {
			m.spec = spec
		}
		m.Subnet = c.SubnetOf(e)
		return m, m.start(false)
	}
}

func (c *Cluster) newManager(at topology.Endpoint, subnet int, spec topology.Manager) *Manager {
	m := &Manager{At: at, Subnet: subnet, cluster: c, spec: spec}
	m.check.Run = m.moveIfCutOff
	return m
}

// open starts a new manager, from its file if the cluster keeps state.
func (m *Manager) open() (err error) {
	c := m.cluster
	if dir := c.opts.StateDir; dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		guid := c.Port(m.At).Node.Info.PortGUID(m.At.Port) // as in the fabric file, so that it outlasts a replacement
		if m.file, m.saved, err = state.OpenWriter(filepath.Join(dir, fmt.Sprintf(stateFile, uint64(guid)))); err != nil {
			return err
		}
	}
	if err := m.start(false); err != nil {
		return errors.Join(err, m.closeFile())
	}
	c.managers = append(c.managers, m)
	c.AllowGuestKeys()
	return nil
}

// stateFile is the name of a manager's file in the state folder, with the GUID of its port.
const stateFile = "manager-%016x.db"

// PortOfStateFile returns the port of the manager whose file has a name, or 0.
func PortOfStateFile(name string) wire.GUID {
	var guid uint64
	if _, err := fmt.Sscanf(name, stateFile, &guid); err != nil || name != fmt.Sprintf(stateFile, guid) {
		return 0
	}
	return wire.GUID(guid)
}

func (m *Manager) closeFile() error {
	if m.file == nil {
		return nil
	}
	return m.file.Close()
}

// StateError says why the manager's latest state is not in its file, or is nil.
func (m *Manager) StateError() error {
	if m.file == nil {
		return nil
	}
	return m.file.Err()
}

func (m *Manager) start(current bool) error {
	c := m.cluster
	opts := manager.Options{Policy: c.policies[m.Subnet], Saved: m.saved, Current: current, Routes: c.opts.Routes, Notify: m.onEvent}
	opts.Policy.SetRole(m.spec)
	m.log = manager.Logger{Log: c.opts.Log.With("at", m.Name())}
	if c.IsVirtual() {
		opts.Random = rand.New(rand.NewPCG(uint64(c.Port(m.At).GUID(0)), 0)).Uint64
	}
	if m.file != nil {
		opts.Save = m.file.Write
	}
	port, err := transport.Local(c.Port(m.At), c.offload(m.Subnet))
	if err == nil {
		m.Manager, err = manager.Start(port, opts)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.Name(), err)
	}
	if c.changes != nil {
		m.Follow(c.changes[m.Subnet])
	}
	m.saved, m.unpowered = nil, false
	return nil
}

// Running reports whether the manager has been started and not stopped.
func (m *Manager) Running() bool { return m.Manager != nil }

// Stopped reports whether it stays stopped until it is started again. One whose node has no power starts with its node.
func (m *Manager) Stopped() bool { return !m.Running() && !m.unpowered }

// IsDefault reports whether nobody placed the manager. Such a one moves off a switch that is cut off.
func (m *Manager) IsDefault() bool { return m.isDefault }

// Pin makes a default manager stay where it is, like one that was placed.
func (m *Manager) Pin() { m.isDefault = false }

// Stop ends the manager as a crash would. It does nothing to one that is stopped.
func (m *Manager) Stop() {
	if m.unpowered = false; m.Running() {
		m.saved, m.Manager = m.Manager.Stop(), nil
	}
}

// AwaitElection returns when the standbys that watched the manager at a port have noticed that
// it is gone. It gives up the lock meanwhile.
func (c *Cluster) AwaitElection(ctx context.Context, guid wire.GUID) error {
	const longest = 5 * clock.Second // for a standby that cannot tell
	deadline := c.Clock.Now().Add(longest)
	for slices.ContainsFunc(c.managers, func(other *Manager) bool { return other.Running() && other.Status().Master == guid }) {
		if c.Wait(ctx, &c.managerEvent, deadline) != nil {
			break
		}
	}
	return ctx.Err()
}

// Name returns the manager's place as commands take it.
func (m *Manager) Name() string { return m.cluster.PortName(m.At) }

func (m *Manager) onEvent(e manager.Event) {
	c := m.cluster
	c.managerEvent.Wake()
	m.log.Print(m.Manager, e)
	if e.Kind == manager.Swept {
		m.adapt()
		if c.routers != nil {
			c.Schedule(&c.routers.work)
		}
	}
	switch {
	case e.Kind == manager.Advanced && c.opts.Progress != nil:
		c.opts.Progress("Subnet manager: " + e.Text)
	case e.Kind == manager.Swept && m.isDefault:
		c.Schedule(&m.check)
	case e.Kind == manager.Warned:
		c.Explain(why.Event{Place: c.Port(m.At).Node.Place(), Kind: why.Warning, Cause: "subnet manager: " + e.Text})
	}
}
