package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
)

// A Client calls the routes of one fabric, or of one of its parts. It connects anew for each call.
type Client struct {
	Dial func(context.Context) (net.Conn, error)
}

func newRequest(ctx context.Context, path string, body any) (*http.Request, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return newRawRequest(ctx, path, encoded)
}

func newRawRequest(ctx context.Context, path string, body []byte) (*http.Request, error) {
	return http.NewRequestWithContext(ctx, http.MethodPost, "http://softib"+path, bytes.NewReader(body))
}

func (c *Client) post(ctx context.Context, path string, body any) (io.ReadCloser, error) {
	req, err := newRequest(ctx, path, body)
	if err != nil {
		return nil, err
	}
	resp, err := c.do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// do returns a response only if it is a success.
func (c *Client) do(req *http.Request) (*http.Response, error) {
	client := http.Client{Transport: &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return c.Dial(ctx) },
		DisableKeepAlives:  true,
		DisableCompression: true,
	}}
	resp, err := client.Do(req)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, ErrNoAnswer
	} else if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // without the made-up URL
	} else if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		return nil, refusal(req, resp)
	}
	return resp, nil
}

// Relay passes a request for a route to the fabric as it is, and sends the answer back. The
// fabric decodes and checks it. If there is an error, nothing has been written to w.
func (c *Client) Relay(d *Declaration, w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	req, err := newRawRequest(r.Context(), d.Path(), body)
	if err != nil {
		return err
	}
	resp, err := c.do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
	_, _ = io.Copy(w, resp.Body) // the client sees where it broke off
	return nil
}
