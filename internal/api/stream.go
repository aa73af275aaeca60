package api

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"reflect"
)

// A Stream is a route whose handler writes the response itself, such as a capture.
type Stream[Req any] struct{ *Declaration }

// NewStream declares a Stream. Its handler deals with the other parts itself, and may return an
// error only before it has written anything.
func NewStream[S, Req any](name, summary string, reach Reach, contentType string, h func(S, context.Context, Req, http.ResponseWriter) error) Stream[Req] {
	d := &Declaration{
		Name: name, Summary: summary, Reach: reach, ContentType: contentType,
		Request: reflect.TypeFor[Req](), service: reflect.TypeFor[S](),
	}
	d.serve = func(s *Server, w http.ResponseWriter, r *http.Request) error {
		req, err := readRequest[Req](w, r, Decode)
		if err != nil {
			return err
		}
		service, err := s.serviceOf(d)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", contentType)
		return h(service.(S), r.Context(), req, w)
	}
	d.serveShare = d.serve
	d.register()
	return Stream[Req]{d}
}

// Open sends req and returns the stream, which the caller closes.
func (s Stream[Req]) Open(ctx context.Context, c *Client, req Req) (io.ReadCloser, error) {
	if err := s.check(&req); err != nil {
		return nil, err
	}
	return c.post(ctx, s.Path(), req)
}

// Flushing returns a writer that sends each write to the client at once.
func Flushing(w http.ResponseWriter) io.Writer { return flusher{w} }

type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(b []byte) (int, error) {
	n, err := f.w.Write(b)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}

// SwitchProtocols is for a stream's handler. It takes the connection from the HTTP server, and
// tells the client which protocol follows. The caller closes the connection.
func SwitchProtocols(w http.ResponseWriter, protocol string) (net.Conn, error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		// If the client has left, the next read says so.
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+protocol+"\r\n\r\n")
	}
	return conn, err
}

// ErrNoAnswer says that the connection ended before the fabric answered.
var ErrNoAnswer = errors.New("the fabric went down before it answered")

// Upgrade sends req on conn to a handler that calls [SwitchProtocols]. It returns the protocol
// that follows, and the reader through which conn must now be read.
func (s Stream[Req]) Upgrade(ctx context.Context, conn net.Conn, req Req) (*bufio.Reader, string, error) {
	request, err := newRequest(ctx, s.Path(), req)
	if err != nil {
		return nil, "", err
	}
	if err := request.Write(conn); err != nil {
		return nil, "", err
	}
	reader := bufio.NewReader(conn)
	resp, err := http.ReadResponse(reader, request)
	if err != nil {
		return nil, "", ErrNoAnswer
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusSwitchingProtocols {
		return nil, "", refusal(request, resp)
	}
	return reader, resp.Header.Get("Upgrade"), nil
}
