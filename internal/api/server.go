package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"sync"
)

// maxRequest leaves room for the largest arguments and environment that Linux allows a program.
const maxRequest = 16 << 20

// A Server answers the routes of the services that it has been given. The zero value has none.
type Server struct {
	// Peers is nil unless the fabric is in parts. It is set before the first call.
	Peers Peers

	services sync.Map // from the type of each service to the service
}

// Provide makes the server answer the routes whose handlers are methods of service's type.
func (s *Server) Provide(service any) { s.services.Store(reflect.TypeOf(service), service) }

// Provides reports whether the server has the service of a route.
func (s *Server) Provides(d *Declaration) bool {
	_, has := s.services.Load(d.service)
	return has
}

func (s *Server) serviceOf(d *Declaration) (any, error) {
	service, has := s.services.Load(d.service)
	if !has {
		return nil, fmt.Errorf("the fabric cannot answer %q yet, because it is still starting", d.Name)
	}
	return service, nil
}

func (s *Server) peers() Peers {
	if s.Peers == nil {
		return alone{}
	}
	return s.Peers
}

// Owner is [Peers.Owner], for a stream's handler. It returns nil if the fabric is not in parts.
func (s *Server) Owner(name string) (*Client, error) { return s.peers().Owner(name) }

// Handler serves every route of the services provided so far. The caller checks who is asking.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, d := range Routes(BetweenParts) {
		if !s.Provides(d) {
			continue
		}
		mux.Handle("POST "+d.sharePath(), s.handlerOf(d.serveShare))
		if d.Reach != BetweenParts {
			for _, pattern := range d.Patterns() {
				mux.Handle(pattern, s.HandlerOf(d))
			}
		}
	}
	return mux
}

// HandlerOf serves one route, for a caller that has its own mux.
func (s *Server) HandlerOf(d *Declaration) http.Handler { return s.handlerOf(d.serve) }

func (s *Server) handlerOf(serve func(*Server, http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := serve(s, w, r); err != nil {
			Refuse(w, http.StatusBadRequest, err)
		}
	})
}

type decoder = func(body []byte, into any) error

// serveJSON returns what decodes a request, has it answered, and encodes the answer.
func serveJSON[Req, Resp any](decode decoder, answer func(context.Context, *Server, Req) (Resp, error)) func(*Server, http.ResponseWriter, *http.Request) error {
	return func(s *Server, w http.ResponseWriter, r *http.Request) error {
		req, err := readRequest[Req](w, r, decode)
		if err != nil {
			return err
		}
		resp, err := answer(r.Context(), s, req)
		if err == nil {
			WriteJSON(w, http.StatusOK, resp)
		}
		return err
	}
}

func readRequest[Req any](w http.ResponseWriter, r *http.Request, decode decoder) (req Req, err error) {
	body, err := readBody(w, r)
	if err == nil {
		err = decode(body, &req)
	}
	return req, err
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if tooLong, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, fmt.Errorf("the request is longer than %d MiB", tooLong.Limit>>20)
	} else if err != nil {
		return nil, errors.New("the request broke off")
	}
	return body, nil
}

// WriteJSON sends a whole response.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
