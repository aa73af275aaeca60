//go:build linux

package ucma

import (
	"errors"
	"net/netip"
	"testing"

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

func refusedAfter(t *testing.T, limit int, want error, try func() error) {
	t.Helper()
	for i := range limit + 1 {
		if err := try(); (i < limit && err != nil) || (i == limit && !errors.Is(err, want)) {
			t.Errorf("try %d of %d: %v", i, limit, err)
			return
		}
	}
}

func TestLimits(t *testing.T) {
	withFile(t, func(f *file, r *request, newID func() *endpoint) {
		const sharers = 4096
		refusedAfter(t, sharers, unix.EADDRINUSE, func() error {
			id := newID().id
			id.ReuseAddr = true
			return id.Bind(cma.Addr{IP: netip.IPv4Unspecified(), Port: 7})
		})
		next := uint32(0)
		refusedAfter(t, maxEvents, unix.ENOMEM, func() error {
			next++
			return f.writeEvent(r, &abi.UcmaWriteCMEvent{ID: next % sharers, Event: abi.RDMA_CM_EVENT_USER})
		})
	})
	withFile(t, func(f *file, r *request, newID func() *endpoint) {
		e := newID()
		if err := e.id.Bind(cma.Addr{IP: topology.Default().Hosts()[0].Address}); err != nil {
			t.Error(err)
		}
		join := abi.UcmaJoinIPMcast{ID: e.handle}
		putAddr(join.Addr[:], cma.Addr{IP: netip.MustParseAddr("239.1.1.1")})
		refusedAfter(t, maxMemberships, unix.ENOMEM, func() error { return f.joinIP(r, &join) })
		e.destroy()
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
