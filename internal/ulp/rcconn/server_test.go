package rcconn

import (
	"errors"
	"testing"
	"time"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/verbstest"
)

func TestServerDropsAnIdlePeerBehindAPulledCable(t *testing.T) {
	idleInterval = 10 * time.Millisecond
	f, config := softib.ForTest(t, softib.Options{}), Config{Receives: 1, Size: 8}
	accepted, ended := make(chan struct{}), make(chan error, 1)
	defer verbstest.Must(Serve(verbstest.Must(f.Open("node2")), "tcp", ":7", "test", func(r *Request) error {
		c := verbstest.Must(r.Accept(config))
		close(accepted)
		_, err := c.Receive()
		ended <- err
		return nil
	})).Close()
	verbstest.Must(Dial(t.Context(), verbstest.Must(f.Open("node1")), "tcp", "node2:7", config))
	<-accepted
	verbstest.Check(f.LinkDown(t.Context(), "node1"))
	if err := <-ended; !errors.Is(err, ErrNoAnswer) && !errors.Is(err, ErrEnded) {
		t.Errorf("got %v", err)
	}
}

func TestLoginWaitsForAllOlderOnes(t *testing.T) {
	var l Logins
	first, second := verbstest.Must(l.Enter("a", true)), make(chan error)
	go func() {
		_, err := l.Enter("a", true)
		second <- err
	}()
	<-first.replaced.Done()
	third := make(chan *Login)
	go func() { third <- verbstest.Must(l.Enter("a", true)) }()
	if <-second == nil {
		t.Fatal("the second login has passed the first")
	}
	select {
	case <-third:
		t.Fatal("the third login has passed the first")
	default:
		first.Leave()
	}
	if (<-third).Leave(); len(l.byName) != 0 {
		t.Errorf("%v remain", l.byName)
	}
}
