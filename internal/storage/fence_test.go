package storage

import (
	"bytes"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/gateway/fc"
	"github.com/softib/softib/internal/ulp/iser"
	"github.com/softib/softib/internal/ulp/multipath"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/internal/ulp/srp"
	"github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/topology"
	"github.com/softib/softib/verbs"
)

// A stalling medium holds its first write until release is closed.
type stalling struct {
	*scsi.Image
	writes                   atomic.Int32
	stalled, release, landed chan struct{}
}

func (m *stalling) WriteAt(b []byte, offset int64) (int, error) {
	if m.writes.Add(1) == 1 {
		close(m.stalled)
		<-m.release
		defer close(m.landed)
	}
	return m.Image.WriteAt(b, offset)
}

// A watched nexus tells of each ordered command that reaches it.
type watched struct {
	scsi.Nexus
	ordered func()
}

func (n watched) Execute(c *scsi.Command) scsi.Result {
	if c.Ordered {
		n.ordered()
	}
	return n.Nexus.Execute(c)
}

const twoPorts = `version: 1
switches: [leaf1]
hosts: [{name: node1, adapters: [{ports: 2}]}, far1, far2]
links: ["node1:1 leaf1", "node1:2 leaf1", far1 leaf1, far2 leaf1]
managers: [leaf1]
`

// serveAll offers units at far1 by SRP and iSER, and as an array behind gateways at far1 and far2.
func serveAll(t *testing.T, f *softib.Fabric, units scsi.Target, ordered func()) {
	type login = func(scsi.Initiator) (scsi.Nexus, error)
	watch := func(inner login) login {
		return func(who scsi.Initiator) (scsi.Nexus, error) {
			n, err := inner(who)
			return watched{n, ordered}, err
		}
	}
	s, san := new(System), fc.NewSAN(nil)
	t.Cleanup(func() { verbstest.Check(s.Close()) })
	san.AddArray("array", 2, units)
	for i, name := range []string{"far1", "far2"} {
		dev, g := verbstest.Must(f.Open(name)), san.AddGateway(name, 2, i == 1)
		targets := []srp.Target{{Name: "array", ID: 1, Login: watch(func(who scsi.Initiator) (scsi.Nexus, error) {
			return g.Login(who.Node, "node1", fc.ArrayName("array", 0))
		})}}
		if i == 0 {
			targets = append(targets, srp.Target{Name: name, ID: 2, Login: watch(units.Login)})
			verbstest.Check(s.keep(iser.Serve(dev, iqnPrefix+name, watch(units.Login))))
		}
		verbstest.Check(s.keep(srp.Serve([]*verbs.Device{dev}, targets)))
	}
}

// TestStalledWriteCannotLandLate stalls a write in the medium, and cuts off its path. It lets the
// write go on only when the initiator has either fenced it, or written newer data.
func TestStalledWriteCannotLandLate(t *testing.T) {
	for name, c := range map[string]struct {
		url    string
		cables [2]string
	}{
		"SRP":          {"srp://far1/0", [2]string{"node1:1", "node1:2"}},
		"iSER":         {"iser://far1/0", [2]string{"node1:1", "node1:2"}},
		"gateway":      {"srp://array/0", [2]string{"node1:1", "node1:2"}},
		"two gateways": {"srp://array/0", [2]string{"far1", "far2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := softib.ForTest(t, softib.Options{Topology: verbstest.Must(topology.Parse("fabric.yaml", []byte(twoPorts)))})
			m := &stalling{Image: verbstest.Must(scsi.ScratchImage(4096)), stalled: make(chan struct{}), release: make(chan struct{}), landed: make(chan struct{})}
			defer m.Close()
			fences := make(chan bool, 64)
			serveAll(t, f, scsi.Target{{Disk: &scsi.Disk{Medium: m, BlockSize: 512, Blocks: 8}}}, func() { fences <- m.writes.Load() > 0 })
			d := verbstest.Must(Remote{Devices: []*verbs.Device{verbstest.Must(f.Open("node1"))}, URL: c.url, Patience: time.Minute}.Open(t.Context()))
			defer d.Close()
			older, newer, back := bytes.Repeat([]byte{1}, 512), bytes.Repeat([]byte{2}, 512), make([]byte, 512)
			written := make(chan struct{})
			go func() {
				defer close(written)
				verbstest.Check(d.Write(older, 0, false))
				verbstest.Check(d.Write(newer, 0, true))
			}()
			<-m.stalled
			verbstest.Check(f.LinkDown(t.Context(), cableInUse(f, d, c.cables)))
			for waiting := true; waiting; {
				select {
				case fenced := <-fences:
					waiting = !fenced
				case <-written:
					waiting = false
				}
			}
			select {
			case <-written:
			case <-time.After(100 * time.Millisecond): // for a fence that does not hold to show
			}
			close(m.release)
			<-written
			<-m.landed
			if verbstest.Check(d.Read(back, 0)); !bytes.Equal(back, newer) {
				t.Error("the stalled write has replaced a newer one")
			}
		})
	}
}

// cableInUse returns which of two cables has carried the disk's only command.
func cableInUse(f *softib.Fabric, d *multipath.Disk, cables [2]string) string {
	second := ":2 to "
	if cables[1] == "far2" {
		second = wire.GID(verbstest.Must(f.Open("far2")).Ports()[0].GID).String()
	}
	for _, p := range d.Paths() {
		if p.Commands > 0 && strings.Contains(p.Name, second) {
			return cables[1]
		}
	}
	return cables[0]
}
