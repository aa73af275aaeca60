package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/findings"
)

// The routes that end an instance. Their response ends when its directory is free.
// It holds a strict fabric's findings, as JSON.
var (
	downRoute     = api.NewStream("down", "End the fabric", api.Privileged, "text/plain", (*Instance).serveDown)
	downHereRoute = api.NewStream("down/own", "", api.BetweenParts, "text/plain", (*Instance).serveDownHere)
)

type downRequest struct {
	// OnlyThisPart leaves the other parts running.
	OnlyThisPart bool `json:"only_this_part"`
}

// Down stops the fabric and its programs, and waits until another can start in its place.
func Down(ctx context.Context, c *api.Client, onlyThisPart bool) (findings.Report, error) {
	return awaitDown(ctx, c, downRoute, downRequest{onlyThisPart})
}

// StopOtherParts ends the other parts that can be reached, and takes over their findings.
func (in *Instance) StopOtherParts(ctx context.Context) {
	var calls sync.WaitGroup
	for _, part := range in.Peers.Others() {
		calls.Go(func() {
			report, _ := awaitDown(ctx, part, downHereRoute, api.None{}) // it fails only if the part has gone
			in.Findings.TakeOver(report)
		})
	}
	calls.Wait()
}

func awaitDown[Req any](ctx context.Context, c *api.Client, route api.Stream[Req], req Req) (report findings.Report, err error) {
	body, err := route.Open(ctx, c, req)
	if err != nil {
		return report, err
	}
	_ = json.NewDecoder(body).Decode(&report) // only a strict fabric sends one
	_, _ = io.Copy(io.Discard, body)          // an error here also means that the instance has gone
	return report, errors.Join(ctx.Err(), body.Close())
}

func (in *Instance) serveDown(ctx context.Context, req downRequest, w http.ResponseWriter) error {
	if !req.OnlyThisPart {
		in.StopOtherParts(ctx)
	}
	return in.serveDownHere(ctx, api.None{}, w)
}

func (in *Instance) serveDownHere(_ context.Context, _ api.None, w http.ResponseWriter) error {
	// The connection is taken over so that it outlives the server.
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n") // the instance stops even if the client has left
	in.beginStop()
	if in.Engine.Strict {
		_ = json.NewEncoder(conn).Encode(in.Findings.Report()) // likewise
	}
	<-in.closed
	return nil
}
