package sim

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/internal/sim/scenario"
)

const (
	oneSwitch = "fabric: |\n  version: 1\n  leaf-spine: {leaves: 1, hosts-per-leaf: 8}\n"
	// qdr is the payload rate of 4xQDR at an MTU of 4096.
	qdr = 32 * 4096.0 / 4122
)

func parsed(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte("version: 1\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func runOf(t *testing.T, text string, settings ...string) Run {
	t.Helper()
	return simulated(t, parsed(t, text), settings...).Runs[0]
}

// On one switch, each pattern's messages and time follow from arithmetic.
func TestPatterns(t *testing.T) {
	const size = 1 << 20
	for _, c := range []struct {
		pattern           string
		messages, packets int
		// serial is how many whole sizes cross the busiest link, one after the other.
		serial float64
	}{
		{"pingpong", 4, 4 * 256, 4}, {"stream", 2, 2 * 256, 2}, {"permutation", 16, 16 * 256, 2}, {"shift", 16, 16 * 256, 2},
		{"incast", 14, 14 * 256, 14}, {"all-to-all", 112, 112 * 256, 14}, {"ring-allreduce", 224, 224 * 32, 2 * 14.0 / 8},
		{"tree-allreduce", 28, 28 * 256, 0}, {"uniform", 16, 16 * 256, 0},
	} {
		for _, transport := range []string{"rc", "ud"} {
			run := runOf(t, oneSwitch, "pattern", c.pattern, "size", "1MiB", "count", "2", "transport", transport)
			if got := run.Traffic[0]; run.Outcome != Finished || got.Messages != c.messages || run.Packets != c.packets || run.Dropped != 0 {
				t.Errorf("%s on %s: %s, %d messages, %d packets", c.pattern, transport, run.Outcome, got.Messages, run.Packets)
			}
			if c.serial != 0 {
				near(t, c.pattern+" on "+transport, run.Seconds, c.serial*size*8/(qdr*1e9), 2)
			}
		}
	}
}

func TestFlows(t *testing.T) {
	run := runOf(t, "", "flows", filepath.Join("..", "..", "examples", "sim", "flows.csv"))
	if got := run.Traffic[0]; got.Bytes != 1_000_000+250_000+65536 || got.Messages != 3 || run.Packets != 245+62+16 {
		t.Errorf("%d packets: %+v", run.Packets, got)
	}
	near(t, "the time", run.Seconds, 1_250_000*8/(qdr*1e9), 1)
	near(t, "the first completion", run.Traffic[0].Completion.Min, 20.5+65536*8/qdr/1000, 2)
}

func TestSameSeedSameBytes(t *testing.T) {
	output := func(seeds string) string {
		text, err := json.Marshal(simulated(t, parsed(t, `
fabric: "version: 1\nfat-tree: {ports: 4}"
congestion-control: {threshold: 15}
switch: {adaptive: true, credit-loss: 0.01}
traffic: [{pattern: uniform, load: 0.7, count: 20}, {pattern: permutation, transport: ud}]
faults: [{at: 50us, down: core1}]
sweep: {seed: `+seeds+"}")).Runs[1].Traffic)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	if first := output("1..3"); first != output("[7, 2]") || first == output("[2, 3]") {
		t.Error("the result must follow from the seed, and from nothing else")
	}
}

func TestNoMachineSendsToItself(t *testing.T) {
	// Two machines with four ports each, on two switches with one slow cable between them.
	for _, run := range simulated(t, parsed(t, `
fabric: |
  version: 1
  hosts: [{name: "h[1-2]", adapters: [{name: d, ports: 4}]}]
  switches: [a, b]
  links: [{from: h1, to: a, count: 4}, {from: h2, to: b, count: 4}, a b]
sweep: {seed: 1..5}`)).Runs {
		near(t, run.Label, run.Traffic[0].Gbps, 2*qdr, 1)
	}
}

// One sender at random times is an M/D/1 queue, whose mean wait is known.
func TestLoadAgreesWithQueueingTheory(t *testing.T) {
	const load, service = 0.6 * 4122 / 4096, 4122 / 4000.0
	got := runOf(t, oneSwitch+"traffic: {pattern: stream, size: 4096, load: 0.6, count: 20000}").Traffic[0]
	near(t, "the bandwidth", got.Gbps, 0.6*32, 2)
	near(t, "the mean wait", got.Latency.Mean-got.Latency.Min, load*service/(2*(1-load)), 8)
}

func TestStaticRate(t *testing.T) {
	for _, transport := range []string{"rc", "ud"} {
		run := runOf(t, oneSwitch+"traffic: {pattern: stream, count: 20, static-rate: 10}", "transport", transport)
		near(t, "the bandwidth at 10 Gb/s", run.Traffic[0].Gbps, qdr/4, 1)
	}
}

func TestSharedBus(t *testing.T) {
	const both = oneSwitch + "traffic: {pattern: shift, size: 4MiB, hosts: 'node[1-2]'}"
	near(t, "PCI-X, both ways", runOf(t, both, "host", "pci-x").Traffic[0].Gbps, 0.850*8, 2)
	near(t, "PCIe, both ways", runOf(t, both, "host", "pcie1").Traffic[0].Gbps, 2*1.350*8, 2)
}

func TestLostCreditsAreMadeUp(t *testing.T) {
	const stream = oneSwitch + "traffic: {pattern: stream, count: 50}"
	near(t, "with a tenth lost", runOf(t, stream, "credit-loss", "0.1").Traffic[0].Gbps, qdr, 0.5)
	// With all lost but the periodic ones, a buffer of 15 packets goes once in 65,536 symbol times.
	if run := runOf(t, stream, "credit-loss", "1"); run.Outcome != Finished || run.Traffic[0].Gbps > 15*4096*8/65536.0 || run.Dropped != 0 {
		t.Errorf("with all lost: %s at %g Gb/s", run.Outcome, run.Traffic[0].Gbps)
	}
}

func TestHighTableAndItsLimit(t *testing.T) {
	for limit, want := range map[string]float64{"0": 1, "4": 4} {
		traffic := runOf(t, oneSwitch+`  qos: {sl-to-vl: [0, 1], high: ["0:255"], low: ["1:64"], high-limit: `+limit+`}
duration: 2ms
warmup: 100us
traffic: [{pattern: stream, hosts: node1, to: node3, sl: 0}, {pattern: stream, hosts: node2, to: node3, sl: 1}]`).Traffic
		near(t, "the ratio at a limit of "+limit, traffic[0].Gbps/traffic[1].Gbps, want, 1)
	}
}

// The loop closes again and again, so the traffic need not get through.
func TestLifetimeTurnsADeadlockIntoLoss(t *testing.T) {
	run := runOf(t, `fabric: "version: 1\ntorus: {size: [5]}\nrouting: {engine: minhop, allow-credit-loops: true}"
switch: {lifetime: 100us}
ack-timeout: 1ms
traffic: {pattern: shift, shift: 2}`)
	if run.Outcome == Deadlocked || run.Dropped == 0 || len(run.Deadlock) != 5 {
		t.Errorf("%s, with %d dropped, in %q", run.Outcome, run.Dropped, run.Deadlock)
	}
}

func TestFaults(t *testing.T) {
	const stream = oneSwitch + "ack-timeout: 200us\ntraffic: {pattern: stream, size: 1MiB, count: 4}\nfaults: "
	if run := runOf(t, stream+"{at: 100us, down: node8}"); run.Outcome != Incomplete || !strings.Contains(run.Causes[0], "RETRY_EXC_ERR") {
		t.Errorf("with the receiver gone: %s, %q", run.Outcome, run.Causes)
	}
	if run := runOf(t, stream+"{at: 100us, down: node8}", "transport", "ud"); run.Outcome != Incomplete || run.Packets+run.Dropped != 1024 {
		t.Errorf("datagrams: %s, %d delivered and %d dropped", run.Outcome, run.Packets, run.Dropped)
	}
	if run := runOf(t, stream+"{degrade: node8, bit-error-rate: 1e-6}"); run.Outcome != Finished || run.Packets != 1024 || run.Dropped == 0 {
		t.Errorf("with bit errors: %s, %d delivered and %d dropped", run.Outcome, run.Packets, run.Dropped)
	}
	slow := runOf(t, stream+"{degrade: node8, rate: 1xSDR}", "count", "16", "size", "16KiB")
	if gbps := slow.Traffic[0].Gbps; slow.Outcome != Finished || gbps > 2 || gbps < 1 {
		t.Errorf("at 1xSDR: %s, %g Gb/s", slow.Outcome, gbps)
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"traffic:\n  - shift\n  - {pattern: stream, hosts: nobody}":    "test.yaml:4: ",
		"traffic: {pattern: shift, shift: 4}":                          "test.yaml:2: a shift of 4 among 4 hosts has each send to itself",
		"traffic: {pattern: stream, hosts: node1, to: node1}":          "would send to itself",
		"traffic: {hosts: leaf1}":                                      `"leaf1" is not a host with a cable`,
		"traffic: {pattern: all-to-all, size: 2GiB, count: 100000}":    "the limit is 50 billion",
		"faults: [{down: 'leaf1:8'}]":                                  "test.yaml:2: leaf1:8 has no cable",
		"fabric: |\n  version: 1\n  hosts: [a]\n  colour: red":         "test.yaml:5: ",
		"fabric: |\n  version: 1\n  hosts: [a]":                        "needs two hosts",
		oneSwitch + "  subnet: {mtu: 1024}\nmtu: 2048":                 "test.yaml:6: the MTU is 2048, but a link of this fabric carries only 1024",
		"traffic: {pattern: shift}\nsweep: {shift: [1, 8], seed: [3]}": "(with seed=3 shift=8)",
	} {
		if _, err := Simulate(t.Context(), parsed(t, text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := parsed(t, "traffic: stream\nsweep: {duration: [1us, 1h, 1h]}")
	if _, err := Simulate(ctx, s, Options{Progress: func(float64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
