package sim

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

// startError checks that a scenario can start, and then stops it.
func startError(t *testing.T, text string) error {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := Simulate(ctx, parsed(t, text), Options{Progress: func(share float64) {
		if share > 0 {
			stop()
		}
	}})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func TestLimitOfPackets(t *testing.T) {
	const packetsEach = 1000
	limitstest.Boundary(t, limitstest.Most("Packets, in traffic", "50 billion")/packetsEach, "the limit is 50 billion", func(n int) error {
		return startError(t, fmt.Sprintf("mtu: 4096\ntraffic: {pattern: stream, hosts: node1, to: node2, size: %d, count: %d}", packetsEach*4096, n))
	})
}

func TestLimitOfFlows(t *testing.T) {
	// The flow would start after the run has ended, so its messages take no memory.
	flows := filepath.Join(t.TempDir(), "flows.csv")
	if err := os.WriteFile(flows, []byte("source,destination,bytes,start\nnode1,node2,8,1s\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	limitstest.Boundary(t, limitstest.Most("Messages of a list of flows", "8,388,608"), "limit of 8388608", func(n int) error {
		return startError(t, fmt.Sprintf("duration: 1ms\ntraffic: {file: %s, count: %d}", flows, n))
	})
}

func TestLimitsOfAJob(t *testing.T) {
	simulate := func(blocks ...string) error {
		_, err := Simulate(t.Context(), parsed(t, "traffic: {workload: "+goalFile(t, blocks...)+"}"), Options{})
		return err
	}
	day := limitstest.Most("One compute operation", "24 hours")
	limitstest.Boundary(t, day, "from 0 to 86400000000000", func(n int) error { return simulate(fmt.Sprint("calc ", n)) })
	limitstest.Boundary(t, limitstest.Most("One compute operation", "30 days"), "limit of 30 days", func(n int) error {
		return simulate(strings.Repeat(fmt.Sprintf("calc %d; ", day), n/day) + fmt.Sprint("calc ", n%day))
	})
	limitstest.Boundary(t, limitstest.Most("A message", "1 TiB"), "from 0 to 1099511627776", func(n int) error {
		return startError(t, "traffic: {workload: "+goalFile(t, fmt.Sprintf("send %db to 1", n), fmt.Sprintf("recv %db from 0", n))+"}")
	})
}
