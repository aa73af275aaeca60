package softib

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
	"github.com/softib/softib/verbs"
)

// Options describe a fabric. The zero value is the default fabric on the live clock.
type Options struct {
	// Topology must not change afterwards. Nil means topology.Default: node1 to node4, on leaf1
	// and leaf2, under spine1 and spine2.
	Topology *topology.Fabric
	// Virtual chooses the virtual clock.
	Virtual bool
	// Seed decides all that is random: sequence numbers, and which packets a fault hits.
	Seed uint64
}

// A Fabric is a running fabric.
type Fabric struct {
	ops     *ops.Fabric
	devices host.Scope
}

// Start builds a fabric, and returns when its subnet manager has made the ports active.
// The context bounds only that.
func Start(ctx context.Context, o Options) (*Fabric, error) {
	if o.Topology == nil {
		o.Topology = topology.Default()
	} else if err := o.Topology.Validate(); err != nil {
		return nil, err
	}
	engine := fabric.Options{Virtual: o.Virtual, Timed: o.Virtual, Seed: o.Seed}
	c, err := ops.Start(ctx, o.Topology, ops.Options{Options: cluster.Options{Engine: engine}})
	if err != nil {
		return nil, err
	}
	return &Fabric{ops: c}, nil
}

// TB is the part of testing.TB that ForTest needs.
type TB interface {
	Helper()
	Cleanup(func())
	Context() context.Context
	Failed() bool
	Fatal(args ...any)
	Log(args ...any)
}

// ForTest starts a fabric that ends with the test. If the test has failed, it logs what Why says.
func ForTest(t TB, o Options) *Fabric {
	t.Helper()
	f, err := Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if causes := f.Why(); t.Failed() && len(causes) > 0 {
			t.Log("the fabric's drops and failures:\n" + strings.Join(causes, "\n"))
		}
		_ = f.Close() // it keeps no file that could fail
	})
	return f
}

// Close stops the fabric and closes its devices. Whatever waits on one returns verbs.ErrClosed.
func (f *Fabric) Close() error {
	f.ops.Do(func() { _ = f.devices.Close() }) // a second Close does nothing
	return f.ops.Close()
}

// Hosts returns the names of the hosts and guests, in order.
func (f *Fabric) Hosts() (names []string) {
	for _, h := range f.ops.Hosts() {
		names = append(names, h.Name)
	}
	return names
}

// Open opens a host's first device, or the one named as in "node1/softib1". Each call gives a
// Device of its own, as if to another process.
func (f *Fabric) Open(name string) (*verbs.Device, error) {
	c := f.ops
	c.Enter()
	defer c.Leave()
	if f.devices.Closed() {
		return nil, verbs.ErrClosed
	}
	hostName, device, _ := strings.Cut(name, "/")
	h, known := c.Directory.Lookup(hostName)
	if !known || !c.Description().Index.IsHost(hostName) {
		return nil, fmt.Errorf("the fabric has no host %q", hostName)
	}
	var names []string
	for _, i := range h.Adapters {
		a := c.Adapter(i)
		if device == "" || device == a.Info.Device {
			return verbs.Attach(c.Directory, a, &f.devices), nil
		}
		names = append(names, a.Info.Device)
	}
	return nil, fmt.Errorf("%s has no device %q, only %s", hostName, device, strings.Join(names, ", "))
}

// Now returns the time since the fabric started, on its own clock.
func (f *Fabric) Now() (now time.Duration) {
	f.ops.Do(func() { now = f.ops.Clock.Now().Duration() })
	return now
}

// Sleep waits for a span of the fabric's time.
func (f *Fabric) Sleep(ctx context.Context, d time.Duration) error {
	return f.ops.Sleep(ctx, clock.FromDuration(max(d, 0)))
}

// Go runs fn beside the caller. On the live clock that is a goroutine. On the virtual clock the two
// take turns whenever one waits for the fabric, so fn must block on nothing else: no channel, mutex or socket.
func (f *Fabric) Go(fn func()) { f.ops.Go(fn) }

// Save writes the fabric as it is now, with its secret keys, as a fabric file. Faults from Inject are not in it.
func (f *Fabric) Save(w io.Writer) error {
	return (*topology.Fabric)(f.ops.Description().Saved()).Write(w, topology.YAML)
}
