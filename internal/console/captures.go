package console

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/capture"
	"github.com/softib/softib/internal/daemon/captures"
	"github.com/softib/softib/internal/lookup"
)

// The routes for captures, which the console answers itself.
var (
	_ = api.Action("packets/start", "Start a capture", api.Here, (*Console).startCapture)
	_ = api.Action("packets/stop", "End a capture, and keep its packets", api.Here, (*Console).stopCapture)
	_ = api.View("packets/captures", "List the captures that the console keeps, without their packets", api.Here, (*Console).listCaptures)
	_ = api.View("packets", "Describe a capture, and list up to 1,000 of its packets", api.Here, (*Console).listPackets)
	_ = api.View("packets/one", "Decode one captured packet", api.Here, (*Console).showPacket)
	_ = api.NewStream("packets/pcapng", "Download a capture", api.Views, "application/x-pcapng", (*Console).servePcapng)
)

// A console keeps its captures in memory. A capture ends when it is full.
const (
	maxCaptures    = 4
	defaultPackets = 1000
	maxPackets     = 20000
	maxListed      = 1000
)

// A NewCapture records both directions at each NODE[:PORT], until it has Limit packets.
type NewCapture struct {
	At     []string `json:"at"`
	Filter string   `json:"filter"`
	Limit  int      `json:"limit"`
}

// A CaptureID names a capture. Zero is the latest.
type CaptureID struct {
	ID int `json:"id"`
}

// A PacketQuery asks for the packet with a number, counted from 1, or for those from it on.
type PacketQuery struct {
	CaptureID
	Number int `json:"number"`
}

// A Capture is the state of a capture. Its ID is 0 if none has been started.
type Capture struct {
	CaptureID
	NewCapture
	Running bool `json:"running"`
	Count   int  `json:"count"`
	// Lost counts packets that passed faster than they could be recorded.
	Lost    int             `json:"lost"`
	Packets []PacketSummary `json:"packets"`
}

type recording struct {
	Capture
	ports   []string
	packets []capture.Packet
	stop    context.CancelFunc
	ended   chan struct{}
}

// recordings holds the captures, oldest first. Its lock also guards each recording. Packets are
// only ever appended, so a copy of a recording can be read without the lock.
type recordings struct {
	sync.Mutex
	list   []*recording
	lastID int
}

func (s *recordings) stopAll() {
	s.Lock()
	defer s.Unlock()
	for _, r := range s.list {
		r.stop()
	}
}

// find returns a copy of a recording as it is now.
func (s *recordings) find(id CaptureID) (recording, error) {
	s.Lock()
	defer s.Unlock()
	for _, r := range slices.Backward(s.list) {
		if id.ID == 0 || id == r.CaptureID {
			return *r, nil
		}
	}
	return recording{}, fmt.Errorf("there is no such capture; the console keeps the latest %d", maxCaptures)
}

func (c *Console) startCapture(_ context.Context, req NewCapture) (Capture, error) {
	if req.Limit = cmp.Or(req.Limit, defaultPackets); req.Limit < 0 || req.Limit > maxPackets {
		return Capture{}, fmt.Errorf(`the console keeps 1 to %d packets; "softib capture" has no limit`, maxPackets)
	}
	ctx, stop := context.WithCancel(context.Background())
	packets, stream, err := captures.Start(ctx, c.Client, captures.Request{Selection: lookup.Selection{At: req.At}, Filter: req.Filter})
	if err != nil {
		stop()
		return Capture{}, err
	}
	r := &recording{Capture: Capture{NewCapture: req, Running: true}, ports: packets.Ports, stop: stop, ended: make(chan struct{})}
	c.captures.add(r)
	started := r.Capture
	go c.captures.record(r, packets, stream)
	return started, nil
}

// add gives r its ID and keeps it. If there is no room, it drops the oldest capture that has ended, or else the oldest.
func (s *recordings) add(r *recording) {
	s.Lock()
	defer s.Unlock()
	if len(s.list) == maxCaptures {
		i := max(0, slices.IndexFunc(s.list, func(old *recording) bool { return !old.Running }))
		s.list[i].stop()
		s.list = slices.Delete(s.list, i, i+1)
	}
	s.lastID++
	r.ID, s.list = s.lastID, append(s.list, r)
}

func (s *recordings) record(r *recording, packets *capture.Reader, stream io.Closer) {
	defer close(r.ended)
	defer r.stop()
	defer stream.Close()
	for running := true; running; {
		p, err := packets.Next()
		s.Lock()
		if err == nil {
			kept := *p
			kept.Data = slices.Clone(p.Data)
			r.packets = append(r.packets, kept)
		}
		running = err == nil && len(r.packets) < r.Limit
		r.Count, r.Lost, r.Running = len(r.packets), packets.Lost, running
		s.Unlock()
	}
}

func (c *Console) stopCapture(_ context.Context, id CaptureID) (Capture, error) {
	r, err := c.captures.find(id)
	if err != nil {
		return Capture{}, err
	}
	r.stop()
	<-r.ended
	r, err = c.captures.find(r.CaptureID)
	return r.Capture, err
}

func (c *Console) listCaptures(context.Context, api.None) ([]Capture, error) {
	c.captures.Lock()
	defer c.captures.Unlock()
	list := []Capture{}
	for _, r := range c.captures.list {
		list = append(list, r.Capture)
	}
	return list, nil
}

func (c *Console) listPackets(_ context.Context, q PacketQuery) (Capture, error) {
	r, err := c.captures.find(q.CaptureID)
	if q.ID == 0 {
		err = nil
	}
	for i := max(q.Number, 1) - 1; i < len(r.packets) && len(r.Packets) < maxListed; i++ {
		r.Packets = append(r.Packets, r.decode(i).PacketSummary)
	}
	return r.Capture, err
}

func (c *Console) showPacket(_ context.Context, q PacketQuery) (Packet, error) {
	r, err := c.captures.find(q.CaptureID)
	if err != nil {
		return Packet{}, err
	} else if q.Number < 1 || q.Number > len(r.packets) {
		return Packet{}, fmt.Errorf("there is no packet %d: the capture has %d", q.Number, len(r.packets))
	}
	p := r.decode(q.Number - 1)
	p.Bytes = r.packets[q.Number-1].Data
	return p, nil
}

func (c *Console) servePcapng(_ context.Context, id CaptureID, w http.ResponseWriter) error {
	r, err := c.captures.find(id)
	if err != nil {
		return err
	}
	file, err := capture.NewWriter(w, capture.Pcapng, r.ports)
	if err != nil {
		return err
	}
	// Writing fails only if the client has left.
	for i := range r.packets {
		_ = file.Write(&r.packets[i])
	}
	_ = file.Flush()
	return nil
}
