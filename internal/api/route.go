package api

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
)

// A Reach says how much a route can do, and so who may call it.
type Reach int

// Each reach includes those before it.
const (
	// Views change nothing and show no key. A read-only console offers them.
	Views Reach = iota
	// Actions change the fabric, and nothing outside it. The console offers them.
	Actions
	// Privileged routes start programs, name files, show keys or end the fabric. Only the control socket offers them.
	Privileged
	// BetweenParts routes are what the parts of a fabric ask each other.
	BetweenParts
)

// None is the request or response of a route that needs none.
type None struct{}

// A Declaration is what is known of a route without its Go types.
type Declaration struct {
	Name, Summary string
	Reach         Reach
	// Response is nil for a stream, which has a ContentType instead.
	Request, Response reflect.Type
	ContentType       string

	// service is the type of the handler's receiver.
	service reflect.Type
	// serve answers a user. serveShare answers another part, which asks only for this part's share.
	serve, serveShare func(*Server, http.ResponseWriter, *http.Request) error
}

// declarations holds every route by name. It is filled while packages are initialised, and then only read.
var declarations = map[string]*Declaration{}

func (d *Declaration) register() {
	if declarations[d.Name] != nil {
		panic("api: the route " + d.Name + " is declared twice")
	}
	declarations[d.Name] = d
}

// Routes returns the routes within a reach, sorted by name.
func Routes(within Reach) (list []*Declaration) {
	for _, name := range slices.Sorted(maps.Keys(declarations)) {
		if d := declarations[name]; d.Reach <= within {
			list = append(list, d)
		}
	}
	return list
}

// A Route is one request of the protocol, with its types.
type Route[Req, Resp any] struct {
	*Declaration
	span   Span[Req, Resp]
	handle func(service any, ctx context.Context, req Req) (Resp, error)
}

// A Handler answers a route for one part. It is usually a method of a service S. The text of
// its error reaches users of the console too, so it must not name a command-line flag; see [WithCode].
type Handler[S, Req, Resp any] = func(S, context.Context, Req) (Resp, error)

// View declares a route that changes nothing. It answers GET too, as it would an empty request.
func View[S, Req, Resp any](name, summary string, span Span[Req, Resp], h Handler[S, Req, Resp]) Route[Req, Resp] {
	return declare(name, summary, Views, span, h)
}

// Action declares a route that changes the fabric.
func Action[S, Req, Resp any](name, summary string, span Span[Req, Resp], h Handler[S, Req, Resp]) Route[Req, Resp] {
	return declare(name, summary, Actions, span, h)
}

// Private declares a route that only the control socket offers.
func Private[S, Req, Resp any](name, summary string, span Span[Req, Resp], h Handler[S, Req, Resp]) Route[Req, Resp] {
	return declare(name, summary, Privileged, span, h)
}

// Internal declares a step that another route's handler takes across parts. Its requests come
// from our own code, and are not checked.
func Internal[S, Req, Resp any](name string, span Span[Req, Resp], h Handler[S, Req, Resp]) Route[Req, Resp] {
	return declare(name, "", BetweenParts, span, h)
}

func declare[S, Req, Resp any](name, summary string, reach Reach, span Span[Req, Resp], h Handler[S, Req, Resp]) Route[Req, Resp] {
	r := Route[Req, Resp]{
		Declaration: &Declaration{
			Name: name, Summary: summary, Reach: reach,
			Request: reflect.TypeFor[Req](), Response: reflect.TypeFor[Resp](), service: reflect.TypeFor[S](),
		},
		span:   span,
		handle: func(service any, ctx context.Context, req Req) (Resp, error) { return h(service.(S), ctx, req) },
	}
	r.serve = serveJSON(Decode, func(ctx context.Context, s *Server, req Req) (Resp, error) { return span(ctx, r.On(s), req) })
	r.serveShare = serveJSON(json.Unmarshal, func(ctx context.Context, s *Server, req Req) (Resp, error) { return r.On(s).Here(ctx, req) })
	r.register()
	return r
}

// A Caller is a way to reach a fabric: a [*Client] from outside it, or its own [*Server] from a handler.
type Caller interface{ isCaller() }

func (*Client) isCaller() {}
func (*Server) isCaller() {}

// Call checks req, sends it to the parts that the route spans, and returns their answer.
func (r Route[Req, Resp]) Call(ctx context.Context, via Caller, req Req) (resp Resp, err error) {
	if err := r.check(&req); err != nil {
		return resp, err
	}
	if s, ok := via.(*Server); ok {
		return r.span(ctx, r.On(s), req)
	}
	return exchange[Resp](ctx, via.(*Client), r.Path(), req)
}

// Run checks req, and calls the route's handler on service, with no server. It is for a fabric
// inside a Go program, and for tests.
func (r Route[Req, Resp]) Run(ctx context.Context, service any, req Req) (resp Resp, err error) {
	if err := r.check(&req); err != nil {
		return resp, err
	}
	return r.handle(service, ctx, req)
}

func (d *Declaration) check(req any) error {
	if d.Reach == BetweenParts {
		return nil
	}
	return Check(req)
}

func exchange[Resp any](ctx context.Context, c *Client, path string, req any) (resp Resp, err error) {
	body, err := c.post(ctx, path, req)
	if err != nil {
		return resp, err
	}
	defer body.Close()
	if json.NewDecoder(body).Decode(&resp) != nil {
		return resp, errors.Join(errors.New("the fabric's answer broke off, or is from another version of softib"), ctx.Err())
	}
	return resp, nil
}

// Path returns the path of the route's URL.
func (d *Declaration) Path() string {
	if d.Reach == BetweenParts {
		return d.sharePath()
	}
	return "/v1/" + d.Name
}

// sharePath is where one part asks another for its share of the answer.
func (d *Declaration) sharePath() string { return "/v1/part/" + d.Name }

// Patterns returns the route's patterns for an [http.ServeMux].
func (d *Declaration) Patterns() []string {
	if d.Reach == Views {
		return []string{"POST " + d.Path(), "GET " + d.Path()}
	}
	return []string{"POST " + d.Path()}
}
