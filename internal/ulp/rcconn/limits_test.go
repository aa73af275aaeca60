//go:build linux

package rcconn

import (
	"errors"
	"testing"
	"time"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/verbs"
)

func TestLimitOfConnections(t *testing.T) {
	f, config := softib.ForTest(t, softib.Options{}), Config{Receives: 1, Size: 8}
	defer verbstest.Must(Serve(verbstest.Must(f.Open("node2")), "tcp", ":7", "test", func(r *Request) error {
		c, err := r.Accept(config)
		if err == nil {
			_, err = c.Receive()
		}
		return err
	})).Close()
	client := verbstest.Must(f.Open("node1"))
	limitstest.Fill(t, limitstest.Most("Connections to one service", "1,024"), "reject", func(int) error {
		_, err := Dial(t.Context(), client, "tcp", "node2:7", config)
		return err
	})
}

// A peer that takes no messages holds up a send for ever, and with it the read that follows.
func TestLimitOfAReadsTime(t *testing.T) {
	harness.Long(t)
	most := time.Duration(limitstest.Most("The time for one RDMA read", "30 s"))
	f, config := softib.ForTest(t, softib.Options{}), Config{Receives: 1, Size: 8}
	accepted := make(chan *Conn)
	defer verbstest.Must(Serve(verbstest.Must(f.Open("node2")), "tcp", ":7", "test", func(r *Request) error {
		c := verbstest.Must(r.Accept(config))
		accepted <- c
		<-c.Context().Done()
		return nil
	})).Close()
	peer := verbstest.Must(Dial(t.Context(), verbstest.Must(f.Open("node1")), "tcp", "node2:7", config))
	memory, c := verbstest.Must(peer.Expose(make([]byte, 8), false)), <-accepted
	for range config.Receives + repostBatch + 1 {
		verbstest.Check(c.qp.PostSend(verbs.SendWR{Op: verbs.Send, Flags: verbs.Unsignaled}))
	}
	start := time.Now()
	err := c.Read(make([]byte, 8), []Segment{memory.Segment})
	if took := time.Since(start); !errors.Is(err, ErrNoAnswer) || took < most || readTimeout != most || c.Err() == nil {
		t.Errorf("after %v, with a timeout of %v: %v", took, readTimeout, err)
	}
}
