package sa

import (
	"cmp"
	"errors"
	"iter"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// The ways in which a query fails, besides a mad.StatusError.
var (
	ErrPortDown = errors.New("the port is not active")
	ErrNoAnswer = errors.New("the subnet administrator does not answer")
)

const defaultTries = 4

// A Client asks the administrator of one port's subnet. Its callbacks never run inside the call that is given them.
type Client struct {
	Agent *madport.Agent
	// Timeout is how long a query waits in all. It is sent Tries times within that, by default 4.
	Timeout time.Duration
	Tries   int
}

// NewClient returns a client with an agent of its own, which the caller closes.
func NewClient(p *madport.Port, timeout time.Duration) Client {
	agent, _ := p.Register(madport.Registration{}) // an agent that serves nothing is never refused
	return Client{Agent: agent, Timeout: timeout}
}

// A Query is a question to the administrator.
type Query struct {
	agent *madport.Agent
	call  madport.Call
	// refusal reports a query that could not be sent.
	refusal link.Work
	over    bool
}

// UnderWay reports whether q's callback is still to come. It is false of a nil Query.
func (q *Query) UnderWay() bool { return q != nil && !q.over }

// Cancel ends q without its callback. A nil Query may be cancelled.
func (q *Query) Cancel() {
	if q != nil {
		q.over = true
		q.agent.Cancel(&q.call)
	}
}

// Request returns a request in which the fields of record that mask names count. Record may be nil.
func Request(method mad.Method, attr mad.AttrID, mask uint64, record mad.Attribute) mad.MAD {
	m := mad.New(mad.ClassSA, method, attr, 0)
	m.SetComponentMask(mask)
	if record != nil {
		mad.Encode(m.Data(), record)
	}
	return m
}

// Send sends a request. The response that done is given is valid only during that call.
func (c Client) Send(request mad.MAD, done func(response mad.MAD, err error)) *Query {
	port, q := c.Agent.Port(), &Query{agent: c.Agent}
	finish := func(response mad.MAD, err error) {
		if !q.over {
			q.over = true
			done(response, err)
		}
	}
	tries := cmp.Or(c.Tries, defaultTries)
	q.call = madport.Call{To: port.Manager(), MAD: request, Timeout: c.Timeout / time.Duration(tries), Retries: tries - 1}
	q.call.Done = func(_ *madport.Call, answer *madport.Message) {
		if answer == nil {
			finish(nil, ErrNoAnswer)
		} else {
			finish(answer.MAD, answer.MAD.Status().Err())
		}
	}
	err := ErrPortDown
	if port.State == link.Active {
		err = c.Agent.Start(&q.call)
	}
	if err != nil {
		q.refusal.Run = func() { finish(nil, err) }
		port.Env.Schedule(&q.refusal)
	}
	return q
}

// Ask sends a request about one record, and on success fills the record from the answer.
func (c Client) Ask(method mad.Method, attr mad.AttrID, mask uint64, record mad.Attribute, done func(error)) *Query {
	return c.Send(Request(method, attr, mask, record), func(response mad.MAD, err error) {
		if err == nil {
			mad.Decode(response.Data(), record)
		}
		done(err)
	})
}

// Records returns the records in the response to a GetTable. A nil response has none.
func Records[T any, P interface {
	*T
	mad.Attribute
}](response mad.MAD) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		if response == nil {
			return
		}
		for rest, stride := response.Data(), response.RecordStride(); stride > 0 && len(rest) >= stride; rest = rest[stride:] {
			record := new(T)
			if mad.Decode(rest[:stride], P(record)); !yield(record) {
				return
			}
		}
	}
}
