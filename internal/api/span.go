package api

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// Peers are the other parts of a fabric that runs in several processes. A nil client means this part.
type Peers interface {
	// Others returns the other parts that are present, in order.
	Others() []*Client
	// Owner returns the part that has a node or host. It fails if that part is away.
	Owner(name string) (*Client, error)
	// Master returns a part with a master subnet manager, or this one if there is none.
	Master(context.Context) *Client
	// Leader returns the lowest part that is present.
	Leader() *Client
}

// alone is the Peers of a fabric that is not in parts.
type alone struct{}

func (alone) Others() []*Client              { return nil }
func (alone) Owner(string) (*Client, error)  { return nil, nil }
func (alone) Master(context.Context) *Client { return nil }
func (alone) Leader() *Client                { return nil }

// A Span says which parts answer a route, and makes one answer of theirs. It runs on the part
// that was asked. The functions below are the usual ones, and a route may bring its own.
type Span[Req, Resp any] func(context.Context, Parts[Req, Resp], Req) (Resp, error)

// Parts runs one route's handler on the parts that a [Span] chooses.
type Parts[Req, Resp any] struct {
	// Server is that of the part that was asked. A span can call other routes through it.
	Server *Server
	route  Route[Req, Resp]
}

// On returns the means to run the route's handler on chosen parts, whatever its span.
func (r Route[Req, Resp]) On(s *Server) Parts[Req, Resp] { return Parts[Req, Resp]{s, r} }

// Here runs the handler on this part.
func (p Parts[Req, Resp]) Here(ctx context.Context, req Req) (resp Resp, err error) {
	service, err := p.Server.serviceOf(p.route.Declaration)
	if err != nil {
		return resp, err
	}
	return p.route.handle(service, ctx, req)
}

// At runs the handler on one part, which is this one if part is nil.
func (p Parts[Req, Resp]) At(ctx context.Context, part *Client, req Req) (Resp, error) {
	if part == nil {
		return p.Here(ctx, req)
	}
	return exchange[Resp](ctx, part, p.route.sharePath(), req)
}

// Each runs the handler on this part, and then at once on the others that are present. If this
// part refuses the request, no other sees it. If another fails, the remaining answers come with its error.
func (p Parts[Req, Resp]) Each(ctx context.Context, req Req) ([]Resp, error) {
	own, err := p.Here(ctx, req)
	if err != nil {
		return nil, err
	}
	others := p.Server.peers().Others()
	theirs, failures := make([]Resp, len(others)), make([]error, len(others))
	var calls sync.WaitGroup
	for i, part := range others {
		calls.Go(func() { theirs[i], failures[i] = p.At(ctx, part, req) })
	}
	calls.Wait()
	answers := []Resp{own}
	for i, answer := range theirs {
		if failures[i] == nil {
			answers = append(answers, answer)
		}
	}
	return answers, cmp.Or(failures...)
}

// Here is the span of a route that the part which was asked can answer alone.
func Here[Req, Resp any](ctx context.Context, p Parts[Req, Resp], req Req) (Resp, error) {
	return p.Here(ctx, req)
}

// EachPart runs the handler on every part, and returns this part's answer.
func EachPart[Req, Resp any](ctx context.Context, p Parts[Req, Resp], req Req) (resp Resp, err error) {
	answers, err := p.Each(ctx, req)
	if len(answers) > 0 {
		resp = answers[0]
	}
	return resp, err
}

// Gather runs the handler on every part, and joins their lists. The result is never nil.
func Gather[Req, T any](ctx context.Context, p Parts[Req, []T], req Req) ([]T, error) {
	lists, err := p.Each(ctx, req)
	return append([]T{}, slices.Concat(lists...)...), err
}

// AnyPart tries this part and then the others, until one does not refuse. It is for things that
// only one part knows of, such as a disk. If all refuse, the error is the first that is not marked
// by [NotHere], or else this part's.
func AnyPart[Req, Resp any](ctx context.Context, p Parts[Req, Resp], req Req) (Resp, error) {
	resp, err := p.Here(ctx, req)
	if err == nil {
		return resp, nil
	}
	for _, part := range p.Server.peers().Others() {
		theirs, refused := p.At(ctx, part, req)
		if refused == nil {
			return theirs, nil
		}
		if CodeOf(err) == codeNotHere && CodeOf(refused) != codeNotHere {
			err = refused
		}
	}
	return resp, err
}

const codeNotHere = "not-found"

// NotHere marks an error which says only that this part does not have what was named.
func NotHere(err error) error { return WithCode(err, codeNotHere) }

// An Owned request concerns one node or host.
type Owned interface {
	// OwnerNode returns its name.
	OwnerNode() string
}

// AtOwner runs the handler on the part that has the request's node.
func AtOwner[Req Owned, Resp any](ctx context.Context, p Parts[Req, Resp], req Req) (resp Resp, err error) {
	owner, err := p.Server.peers().Owner(req.OwnerNode())
	if err != nil {
		return resp, err
	}
	return p.At(ctx, owner, req)
}

// AtMaster runs the handler on a part with a master subnet manager, which knows the lanes of the routes.
func AtMaster[Req, Resp any](ctx context.Context, p Parts[Req, Resp], req Req) (Resp, error) {
	return p.At(ctx, p.Server.peers().Master(ctx), req)
}

// AtLeader runs the handler on the lowest part that is present, so that changes have one order.
func AtLeader[Req, Resp any](ctx context.Context, p Parts[Req, Resp], req Req) (Resp, error) {
	return p.At(ctx, p.Server.peers().Leader(), req)
}
