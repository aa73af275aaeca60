package ops

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/topology"
)

// small has node1 and node2 on leaf1, and node3 and node4 on leaf2. Each leaf's ports 3 and 4 lead
// to the spines, and ports 5 to 8 are free.
const small = "leaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2, ports: 8}\n"

// A rig is a fabric on the virtual clock. Only the test's goroutine runs it, so reading needs no lock.
type rig struct {
	*Fabric
	t testing.TB
}

func parse(t testing.TB, text string) *topology.Fabric {
	t.Helper()
	if !strings.HasPrefix(text, "version") {
		text = "version: 1\n" + text
	}
	file, err := topology.Parse("fabric.yaml", []byte(text))
	must(t, err)
	return file
}

func start(t testing.TB, text string) *rig {
	t.Helper()
	return startWith(t, text, Options{})
}

func startWith(t testing.TB, text string, opts Options) *rig {
	t.Helper()
	opts.Engine.Virtual = true
	f, err := Start(t.Context(), parse(t, text), opts)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return &rig{f, t}
}

func keptIn(dir string) (opts Options) {
	opts.StateDir = dir
	return opts
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) do(operations ...Operation) {
	r.t.Helper()
	for _, op := range operations {
		if err := r.Apply(r.t.Context(), op); err != nil {
			r.t.Fatalf("%T%+v: %v", op, op, err)
		}
	}
}

// refuses requires an error that has some words, and a fabric that is as it was.
func (r *rig) refuses(op Operation, words string) {
	r.t.Helper()
	before := r.saved() + r.hardwareText()
	err := r.Apply(r.t.Context(), op)
	if err == nil || !strings.Contains(err.Error(), words) {
		r.t.Fatalf("%T%+v: got %v, want an error with %q", op, op, err, words)
	}
	r.equal("the fabric after a refusal", r.saved()+r.hardwareText(), before)
}

func view[Resp any](r *rig, route api.Route[api.None, Resp]) Resp {
	r.t.Helper()
	resp, err := route.Call(r.t.Context(), r.API, api.None{})
	must(r.t, err)
	return resp
}

func (r *rig) saved() string { return view(r, SaveWithKeys).YAML }

// reloaded starts a second fabric from what the first saves.
func (r *rig) reloaded() *rig { return start(r.t, r.saved()) }

// pass lets standbys notice what no trap tells them.
func (r *rig) pass() {
	r.RunUntil(r.Clock.Now()+3*clock.Second, nil)
	must(r.t, r.Settle(r.t.Context()))
}

// port returns a switch's port, or the port of a host or a guest.
func (r *rig) port(spec string) *node.Port {
	r.t.Helper()
	if nodes, err := r.Find.Nodes(spec); err == nil {
		return nodes[0].Ports[1]
	}
	p, err := r.Find.Port(spec)
	must(r.t, err)
	return p
}

// keysOf returns a port's P_Keys in hexadecimal, in the order of its table.
func keysOf(p *node.Port) (keys []string) {
	for i := range node.PKeyCapacity {
		if key := p.PKey(i); key != 0 {
			keys = append(keys, fmt.Sprintf("%x", uint16(key)))
		}
	}
	return keys
}

func (r *rig) hasKeys(spec, want string) {
	r.t.Helper()
	r.equal("the keys of "+spec, strings.Join(keysOf(r.port(spec)), " "), want)
}

// hardwareText describes the engine's hosts, guests and cables, and no table.
func (r *rig) hardwareText() string {
	var lines []string
	for _, h := range r.Hosts() {
		p := r.Find.Node(h.Adapters[0]).Ports[1]
		lines = append(lines, fmt.Sprint(h.Name, " ", p.GUID(0), " on ", lookup.PortName(&p.Trunk().Port), " firewall ", p.Firewall))
	}
	r.Find.EachCable(func(p *link.Port) {
		c := p.Cable()
		lines = append(lines, fmt.Sprint(lookup.PortName(p), " ", lookup.PortName(p.Peer()), c.IsCut(), c.Limit(), c.BitErrorRate(), p.Powered(), p.Peer().Powered()))
	})
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func cables(places ...string) Cables { return Cables{places} }

func list(names ...string) []string { return names }

// laneOf returns the lane on which an adapter's port sends a service level.
func laneOf(p *node.Port, sl wire.SL) wire.VL { return p.Lane(0, sl) }
