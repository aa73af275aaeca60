package rpcrdma

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/verbs"
)

const (
	// dialTimeout is how long one port may take to connect.
	dialTimeout = 5 * time.Second
	// patience is how long calls wait for a path. It is less than the minute after which clients give up.
	patience    = 30 * time.Second
	redialPause = 200 * time.Millisecond
)

// A Dialer connects a host to a responder.
type Dialer struct {
	Devices []*verbs.Device
	// Address is HOST:PORT. A zero PKey is the port's first.
	Address string
	PKey    uint16

	// lastGood counts through the ports of all the devices.
	lastGood atomic.Int32
}

// Dial tries each active port, starting with the last that worked.
func (d *Dialer) Dial(ctx context.Context) (*rcconn.Conn, error) {
	type port struct {
		verbs.PortInfo
		dev *verbs.Device
	}
	var ports []port
	for _, dev := range d.Devices {
		for _, info := range dev.Ports() {
			ports = append(ports, port{info, dev})
		}
	}
	failure, first := errors.New("the host has no active port"), int(d.lastGood.Load())
	for i := range ports {
		turn := (first + i) % len(ports)
		if !ports[turn].Active {
			continue
		}
		try, cancel := context.WithTimeout(ctx, dialTimeout)
		c, err := rcconn.Dial(try, ports[turn].dev, "tcp", d.Address, rcconn.Config{Port: ports[turn].Number, PKey: d.PKey, Receives: 2 * credits, Size: inlineSize})
		if cancel(); err == nil {
			d.lastGood.Store(int32(turn))
			return c, nil
		}
		if !isRejection(failure) {
			failure = err
		}
	}
	return nil, failure
}

func isRejection(err error) bool { return errors.As(err, new(*cm.RejectError)) }

// await dials until there is a path.
func (d *Dialer) await(ctx context.Context) (*rcconn.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		c, err := d.Dial(ctx)
		if err == nil {
			return c, nil
		}
		select {
		case <-time.After(redialPause): // after a rejection too, as the client will come back at once
			if isRejection(err) {
				return nil, err
			}
		case <-ctx.Done():
			return nil, err
		}
	}
}

// Request carries a client's calls, and closes its connection before it returns. It gives up if
// there is no path for long, or if an RDMA connection ends before it has brought any reply.
func (d *Dialer) Request(ctx context.Context, client net.Conn) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer client.Close()
	messages := make(chan []byte, credits)
	go func() { end(readAll(ctx, client, messages)) }()
	var again [][]byte
	for ctx.Err() == nil {
		if len(again) == 0 {
			select {
			case m := <-messages:
				again = append(again, m)
			case <-ctx.Done():
				continue
			}
		}
		c, err := d.await(ctx)
		if err != nil {
			end(err)
			break
		}
		q := newRequester(c, client)
		if again = q.run(ctx, again, messages); !q.replied.Load() || errors.Is(c.Err(), errRepeated) {
			end(c.Err())
		}
	}
	return context.Cause(ctx)
}

func readAll(ctx context.Context, client net.Conn, messages chan<- []byte) error {
	context.AfterFunc(ctx, func() { client.Close() })
	for r := bufio.NewReader(client); ; {
		message, err := readRecord(r)
		if err != nil {
			return err
		}
		select {
		case messages <- message:
		case <-ctx.Done():
			return nil
		}
	}
}
