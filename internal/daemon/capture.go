package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/softib/softib/internal/capture"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/node"
)

// Stopping a capture is a request of its own, so that its stream can still bring the
// packets that were recorded before.
var (
	captureRoute     = stream("capture", Actions, (*Instance).serveCapture)
	partCaptureRoute = stream("part/capture", everything, (*Instance).recordHere)
	stopCaptureRoute = action("capture/stop", gather("capture/stop", (*Instance).stopCapture))
	captureService   = newService("captures", beforeSubnet, func(*Instance, context.Context) (*captures, error) { return new(captures), nil })
)

// maxCapturePorts bounds the memory of taps. It is four of the largest switches.
const maxCapturePorts = 1024

// A CaptureRequest says which packets to record.
type CaptureRequest struct {
	Selection
	Filter  string `json:"filter,omitempty"`
	SnapLen int    `json:"snap_len,omitempty"`
	// ID is chosen by the client, to stop the capture by.
	ID string `json:"id"`
}

// captures maps the ID of each running capture to its recorder.
type captures struct{ sync.Map }

func (*captures) Close() error { return nil }

func (in *Instance) serveCapture(ctx context.Context, req CaptureRequest, w http.ResponseWriter) error {
	if in.mesh == nil {
		return in.recordHere(ctx, req, w)
	}
	in.shareLIDs(ctx)
	owners, err := locked(in, func() (owners []int, _ error) {
		ports, err := in.findPorts(req.At...)
		for _, p := range ports {
			owners, err = append(owners, in.partOf(p.Node)), cmp.Or(err, in.checkPresent(p.Node))
		}
		slices.Sort(owners)
		return slices.Compact(owners), err
	})
	if err != nil {
		return err
	}
	var sources []*capture.Reader
	for _, part := range owners {
		body, err := partCaptureRoute.Open(ctx, in.partClient(part), req)
		if err != nil {
			return err
		}
		defer body.Close()
		source, err := capture.NewReader(body)
		if err != nil {
			return err
		}
		sources = append(sources, source)
	}
	_ = capture.Merge(flusher{w}, sources) // fails only if the client has left
	return nil
}

// recordHere records at those of the ports that are in this part.
func (in *Instance) recordHere(ctx context.Context, req CaptureRequest, w http.ResponseWriter) error {
	recorder := &capture.Recorder{WallTime: in.Fabric.WallTime, SnapLen: req.SnapLen}
	taps, err := locked(in, func() (map[*node.Port]*link.Tap, error) { return in.addTaps(req, recorder) })
	if err != nil {
		return err
	}
	defer in.Fabric.Do(func() {
		for p, tap := range taps {
			p.RemoveTap(tap)
		}
	})
	running := captureService.of(in)
	running.Store(req.ID, recorder)
	defer running.Delete(req.ID)
	defer context.AfterFunc(ctx, recorder.Close)()
	_ = recorder.Stream(flusher{w}) // fails only if the client has left
	return nil
}

func (in *Instance) addTaps(req CaptureRequest, recorder *capture.Recorder) (map[*node.Port]*link.Tap, error) {
	ports, err := in.findPorts(req.At...)
	if err != nil {
		return nil, err
	}
	if len(ports) > maxCapturePorts {
		return nil, fmt.Errorf("that is %d ports, and one capture takes at most %d", len(ports), maxCapturePorts)
	}
	filter, err := in.parseFilter(req.Filter)
	if err != nil {
		return nil, err
	}
	recorder.Keep = match.OnBytes(filter)
	taps := map[*node.Port]*link.Tap{}
	for i, p := range slices.DeleteFunc(ports, func(p *node.Port) bool { return !in.isHere(p.Node) }) {
		recorder.Ports = append(recorder.Ports, portName(&p.Port))
		taps[p] = recorder.Tap(i)
		p.AddTap(taps[p])
	}
	return taps, nil
}

func (in *Instance) stopCapture(_ context.Context, req CaptureRequest) ([]None, error) {
	if recorder, ok := captureService.of(in).Load(req.ID); ok {
		recorder.(*capture.Recorder).Close()
	}
	return nil, nil
}

// A flusher sends each write at once.
type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(b []byte) (int, error) {
	n, err := f.w.Write(b)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}

// Capture records packets from when it returns until ctx ends, and the reader then
// runs out of them. The caller closes the stream.
func (c *Client) Capture(ctx context.Context, req CaptureRequest) (*capture.Reader, io.Closer, error) {
	req.ID = rand.Text()
	lasting := context.WithoutCancel(ctx)
	body, err := captureRoute.Open(lasting, c, req)
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() {
		if _, err := stopCaptureRoute.Call(lasting, c, req); err != nil {
			body.Close()
		}
	})
	packets, err := capture.NewReader(body)
	if err != nil {
		body.Close()
		return nil, nil, err
	}
	return packets, body, nil
}
