//go:build linux

package peers_test

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/topology"
)

// startParts runs the default fabric as two parts in this process. node1 is in the first, and node3 in the second.
func startParts(t *testing.T) (first, second *daemon.Instance, stopSecond func() error) {
	var addresses []string
	for range 2 {
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", harness.FreePort(t)))
	}
	secret := []byte(rand.Text())
	start := func(part int) (*daemon.Instance, func() error) {
		in, err := daemon.Start(t.Context(), daemon.Options{
			Dir: t.TempDir(), Topology: topology.Default(), Log: slog.New(slog.DiscardHandler), Progress: func(string) {},
			Parts: &peers.Options{Part: part, Peers: addresses, Listen: addresses[part], Secret: secret},
		})
		if err != nil {
			t.Fatal(err)
		}
		stop := sync.OnceValue(in.Close)
		t.Cleanup(func() { _ = stop() })
		return in, stop
	}
	first, _ = start(0)
	second, stopSecond = start(1)
	return first, second, stopSecond
}

func TestWhichPartAnswers(t *testing.T) {
	first, second, stopSecond := startParts(t)
	if first.Peers.Leader() != nil || second.Peers.Leader() == nil || len(second.Peers.Others()) != 1 {
		t.Error("the first part is not the leader of both")
	}
	for name, elsewhere := range map[string]bool{"node1": true, "": true, "leaf1": true, "node3": false, "no-such-node": false} {
		if owner, err := second.Peers.Owner(name); err != nil || (owner != nil) != elsewhere {
			t.Errorf("the second part takes %q to be at %v: %v", name, owner, err)
		}
	}
	if links := servicetest.Call(t, second.API, ops.ListLinks, lookup.Selection{}); len(links) != 8 {
		t.Errorf("the parts together describe %d of the 8 cables", len(links))
	}

	if err := stopSecond(); err != nil {
		t.Fatal(err)
	}
	for len(first.Peers.Present()) > 0 {
		time.Sleep(time.Millisecond)
	}
	servicetest.Refused(t, first.API, inspect.ListRegions, lookup.HostName{Host: "node3"}, "node3 is in part 2, which is not running")
	if links := servicetest.Call(t, first.API, ops.ListLinks, lookup.Selection{}); len(links) != 8 {
		t.Errorf("the first part alone describes %d of the 8 cables", len(links))
	}
}
