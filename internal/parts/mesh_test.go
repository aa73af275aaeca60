package parts

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func (l *logBook) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}

// A rig is one of two adapters that are cabled back to back, each in a part of its own.
type rig struct {
	*Mesh
	t    testing.TB
	log  *logBook
	port *link.Port
}

func newRig(t testing.TB, part int, firstPart string, change func(*Config)) *rig {
	f := fabric.New(topology.BackToBack(topology.Rate{Width: 4, Speed: topology.QDR}), fabric.Options{})
	t.Cleanup(f.Close)
	r := &rig{t: t, log: new(logBook), port: &f.Port(topology.Endpoint{Node: part, Port: 1}).Port}
	c := Config{
		Part: part, Peers: []string{firstPart, "unused"}, Listen: "127.0.0.1:0", Secret: []byte("sixteen or more bytes"),
		Fabric: "digest", Owners: []int{0, 1}, Log: slog.New(slog.NewTextHandler(r.log, nil)),
	}
	if change != nil {
		change(&c)
	}
	r.Mesh = must(Join(f, c))
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) await(what string, met func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		ok := false
		if r.fabric.Do(func() { ok = met() }); ok {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func (r *rig) awaitState(s link.State) {
	r.t.Helper()
	r.await("the port is "+s.String(), func() bool { return r.port.State == s })
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	r.await("the log says "+text, func() bool { return r.log.has(text) })
}

func newPair(t testing.TB) (a, b *rig) {
	a = newRig(t, 0, "", nil)
	b = newRig(t, 1, a.Addr().String(), nil)
	a.awaitState(link.Init)
	b.awaitState(link.Init)
	return a, b
}

func TestACutCableBehavesAsOne(t *testing.T) {
	a, b := newPair(t)
	a.fabric.Do(func() { a.port.SetPhysical(link.Disabled) })
	b.awaitState(link.Down)
	a.fabric.Do(func() { a.port.Enabled.Widths = 1 << 1; a.port.SetPhysical(link.Polling) })
	b.await("the link is 1x", func() bool { return b.port.State == link.Init && b.port.Rate.Width == 1 })
	b.fabric.Do(b.port.Bounce)
	a.await("the link has fallen twice", func() bool { return a.port.Counters[link.LinkDowned] == 3 && a.port.State == link.Init })

	b.Close()
	a.awaitState(link.Down)
	newRig(t, 1, a.Addr().String(), nil)
	a.awaitState(link.Init)
	if a.log.has("WARN") {
		t.Error("a part that took its leave was warned of")
	}
}

// A hoarder keeps what it receives, and with that the credits.
type hoarder struct{ trains []*link.Train }

func (h *hoarder) Receive(_ *link.Port, t *link.Train) { h.trains = append(h.trains, t) }
func (*hoarder) PortChanged(*link.Port, link.State)    {}

func writeTrain(env *link.Env, vl wire.VL, psn wire.PSN, packets int) *link.Train {
	t, size := env.NewTrain(), 4096*packets-5
	t.LRH = wire.LRH{VL: vl, DLID: 2, SLID: 1, Next: wire.NextBTH}
	t.Opcode, t.DestQP, t.PSN, t.AckReq, t.RKey, t.Imm = wire.RC|wire.WriteFirst, 9, psn, true, 7, 8
	buf := env.Buffers.Get(size)
	for i := range buf.Data {
		buf.Data[i] = byte(i % 251)
	}
	t.LoadMany(buf, size, 4096, packets, wire.RC|wire.WriteLastImm)
	return t
}

func TestBackPressureCrossesLaneByLane(t *testing.T) {
	const trains, packets = 200, 16
	a, b := newPair(t)
	sink := new(hoarder)
	for _, r := range []*rig{b, a} {
		r.fabric.Do(func() { r.port.Advance(link.Armed); r.port.Advance(link.Active) })
	}
	b.fabric.Do(func() { b.port.SetOwner(sink) })
	var sample *link.Train
	a.fabric.Do(func() {
		sample = writeTrain(a.fabric.Env, 1, 0, packets)
		for i := range trains {
			a.port.Send(writeTrain(a.fabric.Env, 0, wire.PSN(i*packets), packets))
		}
		a.port.Send(sample.Clone())
	})
	b.await("the other lane gets through", func() bool {
		for _, got := range sink.trains {
			if got.VL == 1 && got.PSN == 0 && got.Count == packets {
				return got.Header == sample.Header && got.Last == sample.Last && bytes.Equal(got.Payload(), sample.Payload())
			}
		}
		return false
	})
	a.await("the blocked lane holds its sender back", func() bool { return a.port.Backlog(0) > trains*packets*4096/2 })

	next := wire.PSN(0)
	b.await("all arrives in order", func() bool {
		for _, got := range sink.trains {
			if got.VL == 0 && got.PSN == next {
				next = next.Add(got.Count)
			}
			got.Free()
		}
		sink.trains = nil
		return next == trains*packets
	})
	a.await("the credits are back", func() bool { return a.port.Owed(0) == 0 && a.fabric.Trains() == 1 && a.fabric.Backlog() == 0 })
}

func TestStrangersAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"different secret": func(c *Config) { c.Secret = []byte("another secret altogether") },
		"different fabric": func(c *Config) { c.Fabric = "another" },
		"parts, and this":  func(c *Config) { c.Peers = append(c.Peers, "third") },
	} {
		a := newRig(t, 0, "", nil)
		b := newRig(t, 1, a.Addr().String(), change)
		if _, err := b.Dial(t.Context(), 0); !errors.As(err, new(MismatchError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("dialling gives %v, want %q", err, want)
		}
		a.awaitLog(want)
		a.awaitState(link.Down)
	}
	if err := (hello{Version: protocolVersion + 1}).check(hello{Version: protocolVersion}); !strings.Contains(err.Error(), fmt.Sprint("version ", protocolVersion+1)) {
		t.Errorf("a later version gives %v", err)
	}
}

// impostor connects to a as part 2 would, and leaves the frames to the test.
func impostor(a *rig) *tls.Conn {
	m := &Mesh{Config: a.Config, tls: a.tls}
	m.Part, m.Peers, m.Timeout = 1, []string{a.Addr().String(), "unused"}, time.Minute
	conn := must(m.dial(context.Background(), 0, true))
	a.t.Cleanup(func() { hangUp(conn) })
	return conn
}

func TestGarbageAndSilenceAreDropped(t *testing.T) {
	impatient := newRig(t, 0, "", func(c *Config) { c.Timeout = time.Second })
	defer must(net.Dial("tcp", impatient.Addr().String())).Close()
	impostor(impatient)

	a := newRig(t, 0, "", nil)
	plain := must(net.Dial("tcp", a.Addr().String()))
	defer plain.Close()
	must(io.WriteString(plain, "this is not TLS"))
	a.awaitLog("does not speak TLS")
	for frame, want := range map[string]string{
		"\x02\x00\x00\x00\x00\x00\xff\xff\xff\xff":                 "4294967295 bytes",
		"\x03\x00\x00\x00\x00\x07\x00\x00\x00\x00":                 "no cable 7",
		"\x02\x00\x00\x00\x00\x00\x00\x00\x00\x01x":                "cut short",
		"\x03\x00\x00\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00\x01": "never sent",
	} {
		must(io.WriteString(impostor(a), frame))
		a.awaitLog(want)
	}
	impatient.awaitLog("did not finish the handshake")
	impatient.awaitLog("stalled for 1s")
}

func FuzzFrames(f *testing.F) {
	seed := &trunk{more: make(chan struct{}, 1)}
	seed.send(frame{kind: stateFrame, body: append([]byte{1, 0, 2, 0, 2}, make([]byte, 20)...)}, nil)
	train := writeTrain(link.NewEnv(0, false), 0, 0, 2)
	seed.send(frame{kind: trainFrame, body: train.AppendPacket(train.AppendPacket(nil, 0), 1)}, nil)
	f.Add(seed.queued)

	r := newRig(f, 0, "", nil)
	f.Fuzz(func(t *testing.T, stream []byte) {
		tr := &trunk{fabric: r.fabric, peer: r.peers[1], more: make(chan struct{}, 1)}
		r.fabric.Do(tr.attach)
		for in := bufio.NewReader(bytes.NewReader(stream)); ; {
			if frame, err := readFrame(in, nil); err != nil || tr.take(frame) != nil {
				break
			}
			r.fabric.Do(func() { r.port.Advance(r.port.State + 1) })
		}
		r.fabric.Do(tr.detach)
		r.fabric.Do(func() {
			if n := r.fabric.Trains(); n != 0 {
				t.Errorf("%d trains are left", n)
			}
		})
	})
}
