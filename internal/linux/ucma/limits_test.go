//go:build linux

package ucma

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/topology"
)

// withFile calls use inside the fabric's lock, and closes the file.
func withFile(t *testing.T, use func(f *file, r *request, newID func() *endpoint)) {
	c, files := openFiles(t)
	defer c.Close()
	f := files[0]
	defer f.Close()
	c.Do(func() {
		use(f, &request{room: maxCommand}, func() *endpoint { return f.adopt(f.host.NewID(cma.SpaceUDP, true, nil), 1) })
	})
}

func TestLimits(t *testing.T) {
	withFile(t, func(f *file, r *request, newID func() *endpoint) {
		sharers := limitstest.Most("rdma_cm identifiers that share", "4,096")
		limitstest.Fill(t, sharers, unix.EADDRINUSE.Error(), func(int) error {
			id := newID().id
			id.ReuseAddr = true
			return id.Bind(cma.Addr{IP: netip.IPv4Unspecified(), Port: 7})
		})
		limitstest.Fill(t, limitstest.Most("Unread rdma_cm events", "65,536"), unix.ENOMEM.Error(), func(i int) error {
			return f.writeEvent(r, &abi.UcmaWriteCMEvent{ID: uint32(i % sharers), Event: abi.RDMA_CM_EVENT_USER})
		})
	})
	withFile(t, func(f *file, r *request, newID func() *endpoint) {
		e := newID()
		if err := e.id.Bind(cma.Addr{IP: topology.Default().Hosts()[0].Address}); err != nil {
			t.Error(err)
		}
		join := abi.UcmaJoinIPMcast{ID: e.handle}
		putAddr(join.Addr[:], cma.Addr{IP: netip.MustParseAddr("239.1.1.1")})
		limitstest.Fill(t, limitstest.Most("rdma_cm multicast memberships", "16,384"), unix.ENOMEM.Error(), func(int) error { return f.joinIP(r, &join) })
		e.destroy()
	})
}

func TestLimitOfEphemeralPorts(t *testing.T) {
	withFile(t, func(f *file, _ *request, _ func() *endpoint) {
		for _, space := range []cma.Space{cma.SpaceUDP, cma.SpaceTCP} {
			limitstest.Fill(t, limitstest.Most("rdma_cm identifiers on a host", "28,232 ephemeral ports"), unix.EADDRNOTAVAIL.Error(), func(int) error {
				return f.adopt(f.host.NewID(space, space == cma.SpaceUDP, nil), 1).id.Bind(cma.Addr{IP: netip.IPv4Unspecified()})
			})
		}
	})
}

func TestLimitOfIdentifiers(t *testing.T) {
	harness.Long(t)
	withFile(t, func(_ *file, _ *request, newID func() *endpoint) {
		limitstest.Fill(t, limitstest.Most("rdma_cm identifiers on a host", "1,048,576"), "no identifier", func(int) error {
			if newID() == nil {
				return errors.New("no identifier")
			}
			return nil
		})
	})
}

func TestWithdrawnEventsDoNotPileUpBehindAnUnreadOne(t *testing.T) {
	withFile(t, func(f *file, _ *request, newID func() *endpoint) {
		newID().post(new(event))
		for range 1000 {
			e := newID()
			e.post(new(event))
			e.destroy()
		}
		if f.waiting != 1 || len(f.queue) > 100 {
			t.Errorf("the queue has %d entries for %d events", len(f.queue), f.waiting)
		}
	})
}
