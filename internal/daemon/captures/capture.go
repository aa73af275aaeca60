package captures

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/capture"
	"github.com/softib/softib/internal/daemon/peers"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/match"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/lookup"
)

// Stopping a capture is a request of its own, so that its stream can still bring the
// packets that were recorded before.
var (
	captureRoute     = api.NewStream("capture", "Record packets", api.Privileged, contentType, (*Service).serveCapture)
	partCaptureRoute = api.NewStream("capture/own", "", api.BetweenParts, contentType, (*Service).recordHere)
	stopCaptureRoute = api.Private("capture/stop", "End a capture", api.EachPart, (*Service).stopCapture)
)

// contentType is that of the stream, which a capture.Reader reads.
const contentType = "application/octet-stream"

// maxCapturePorts bounds the memory of taps. It is four of the largest switches.
const maxCapturePorts = 1024

// A Request says which packets to record.
type Request struct {
	lookup.Selection
	Filter  string `json:"filter,omitempty"`
	SnapLen int    `json:"snap_len,omitempty" range:"0.."`
	// ShowKeys records management packets with their secret keys, which are otherwise zero.
	ShowKeys bool `json:"show_keys,omitempty"`
	// ID is chosen by the client, to stop the capture by.
	ID string `json:"id"`
}

func (svc *Service) serveCapture(ctx context.Context, req Request, w http.ResponseWriter) error {
	if svc.Place.Mesh == nil {
		return svc.recordHere(ctx, req, w)
	}
	peers.ShareLIDs(ctx, svc.API)
	owners, err := fabric.Locked(svc.Fabric, func() (owners []int, _ error) {
		ports, err := svc.Find.Ports(req.At...)
		for _, p := range ports {
			owners, err = append(owners, svc.Place.PartOf(p.Node)), cmp.Or(err, svc.Place.CheckPresent(p.Node))
		}
		slices.Sort(owners)
		return slices.Compact(owners), err
	})
	if err != nil {
		return err
	}
	var sources []*capture.Reader
	for _, part := range owners {
		body, err := partCaptureRoute.Open(ctx, svc.peers.Client(part), req)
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
	_ = capture.Merge(api.Flushing(w), sources) // fails only if the client has left
	return nil
}

// recordHere records at those of the ports that are in this part.
func (svc *Service) recordHere(ctx context.Context, req Request, w http.ResponseWriter) error {
	recorder := &capture.Recorder{WallTime: svc.Fabric.WallTime, SnapLen: req.SnapLen, HideKeys: !req.ShowKeys}
	taps, err := fabric.Locked(svc.Fabric, func() (map[*node.Port]*link.Tap, error) { return svc.addTaps(req, recorder) })
	if err != nil {
		return err
	}
	defer svc.Fabric.Do(func() {
		for p, tap := range taps {
			p.RemoveTap(tap)
		}
	})
	svc.running.Store(req.ID, recorder)
	defer svc.running.Delete(req.ID)
	defer context.AfterFunc(ctx, recorder.Close)()
	_ = recorder.Stream(api.Flushing(w)) // fails only if the client has left
	return nil
}

func (svc *Service) addTaps(req Request, recorder *capture.Recorder) (map[*node.Port]*link.Tap, error) {
	ports, err := svc.Find.Ports(req.At...)
	if err != nil {
		return nil, err
	}
	if len(ports) > maxCapturePorts {
		return nil, fmt.Errorf("that is %d ports, and one capture takes at most %d", len(ports), maxCapturePorts)
	}
	filter, err := svc.Find.Filter(req.Filter)
	if err != nil {
		return nil, err
	}
	recorder.Keep = match.OnBytes(filter)
	taps := map[*node.Port]*link.Tap{}
	for i, p := range slices.DeleteFunc(ports, func(p *node.Port) bool { return !svc.Place.IsHere(p.Node) }) {
		recorder.Ports = append(recorder.Ports, lookup.PortName(&p.Port))
		taps[p] = recorder.Tap(i)
		p.AddTap(taps[p])
	}
	return taps, nil
}

func (svc *Service) stopCapture(_ context.Context, req Request) (api.None, error) {
	if recorder, ok := svc.running.Load(req.ID); ok {
		recorder.(*capture.Recorder).Close()
	}
	return api.None{}, nil
}

// Start records packets from when it returns until ctx ends, and the reader then
// runs out of them. The caller closes the stream.
func Start(ctx context.Context, c *api.Client, req Request) (*capture.Reader, io.Closer, error) {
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
