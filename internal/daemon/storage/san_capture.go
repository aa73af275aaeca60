package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/softib/softib/internal/api"
)

// The routes that record the SAN's frames. Stopping is a request of its own, so that the stream
// can still bring the frames that were recorded before.
var (
	sanCaptureRoute     = api.NewStream("san/capture", "Record the frames of the SAN", api.Privileged, "application/vnd.tcpdump.pcap", (*Service).captureSAN)
	stopSANCaptureRoute = api.Private("san/capture/stop", "End a capture of the SAN", api.Here, (*Service).stopSANCapture)
)

// A SANCaptureResult counts the frames that were recorded, and those that passed too fast.
type SANCaptureResult struct {
	Frames int64 `json:"frames"`
	Lost   int64 `json:"lost"`
}

type sanCapture struct {
	removeTap    func()
	cancel       context.CancelFunc
	frames, lost atomic.Int64
}

func (c *sanCapture) stop() {
	c.removeTap()
	c.cancel()
}

func (svc *Service) captureSAN(ctx context.Context, id string, w http.ResponseWriter) error {
	const backlog, linkTypeFC2, snapLen = 1 << 15, 224, 4096
	type record struct {
		at    time.Time
		frame []byte
	}
	san, err := svc.san()
	if err != nil {
		return err
	}
	c, records, running := new(sanCapture), make(chan record, backlog), &svc.sanCaptures
	ctx, c.cancel = context.WithCancel(ctx)
	c.removeTap = san.Tap(func(frame []byte) {
		select {
		case records <- record{time.Now(), frame}:
			c.frames.Add(1)
		default:
			c.lost.Add(1)
		}
	})
	defer c.stop()
	if _, err := running.add(func(func(string) bool) (string, *sanCapture, error) { return id, c, nil }); err != nil {
		return err
	}
	defer func() { _, _ = running.find(id, true) }()
	context.AfterFunc(ctx, func() {
		c.removeTap()
		close(records)
	})
	file := pcapgo.NewWriterNanos(w)
	// Writing fails only if the client has left, which ends ctx.
	_ = pcapgo.NewWriterNanos(api.Flushing(w)).WriteFileHeader(snapLen, linkTypeFC2)
	for r := range records {
		_ = file.WritePacket(gopacket.CaptureInfo{Timestamp: r.at, CaptureLength: len(r.frame), Length: len(r.frame)}, r.frame)
		if len(records) == 0 {
			_ = http.NewResponseController(w).Flush()
		}
	}
	return nil
}

func (svc *Service) stopSANCapture(_ context.Context, id string) (SANCaptureResult, error) {
	c, err := svc.sanCaptures.find(id, true)
	if err != nil {
		return SANCaptureResult{}, err
	}
	c.stop()
	return SANCaptureResult{c.frames.Load(), c.lost.Load()}, nil
}

// CaptureSAN writes a pcap file of the SAN's frames until ctx ends. It calls open once the capture runs.
func CaptureSAN(ctx context.Context, c *api.Client, open func() (io.Writer, error)) (SANCaptureResult, error) {
	id, lasting := rand.Text(), context.WithoutCancel(ctx)
	body, err := sanCaptureRoute.Open(lasting, c, id)
	if err != nil {
		return SANCaptureResult{}, err
	}
	defer body.Close()
	w, err := open()
	if err != nil {
		return SANCaptureResult{}, err
	}
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(w, body)
		copied <- err
	}()
	select {
	case err := <-copied:
		return SANCaptureResult{}, errors.Join(errors.New("the capture ended early"), err)
	case <-ctx.Done():
	}
	result, err := stopSANCaptureRoute.Call(lasting, c, id)
	if err != nil {
		body.Close()
	}
	return result, errors.Join(err, <-copied)
}
