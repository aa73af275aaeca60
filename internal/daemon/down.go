package daemon

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/softib/softib/internal/api"
)

// The routes that end an instance. Their response ends when its directory is free.
var (
	downRoute     = api.NewStream("down", "End the fabric", api.Privileged, "text/plain", (*Instance).serveDown)
	downHereRoute = api.NewStream("down/own", "", api.BetweenParts, "text/plain", (*Instance).serveDownHere)
)

type downRequest struct {
	// OnlyThisPart leaves the other parts running.
	OnlyThisPart bool `json:"only_this_part"`
}

// Down stops the fabric and its programs, and waits until another can start in its place.
func Down(ctx context.Context, c *api.Client, onlyThisPart bool) error {
	return awaitDown(ctx, c, downRoute, downRequest{onlyThisPart})
}

// StopOtherParts ends the other parts that can be reached.
func (in *Instance) StopOtherParts(ctx context.Context) {
	var calls sync.WaitGroup
	for _, part := range in.Peers.Others() {
		calls.Go(func() { _ = awaitDown(ctx, part, downHereRoute, api.None{}) }) // it fails only if the part has gone
	}
	calls.Wait()
}

func awaitDown[Req any](ctx context.Context, c *api.Client, route api.Stream[Req], req Req) error {
	body, err := route.Open(ctx, c, req)
	if err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, body) // an error here also means that the instance has gone
	return errors.Join(ctx.Err(), body.Close())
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
	in.stop()
	<-in.closed
	return nil
}
