package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/verbs"
)

const bufferSize = 1 << 20

// An endpoint is one end of a reliable connection.
type endpoint struct {
	device *verbs.Device
	cq     *verbs.CQ
	qp     *verbs.QP
	buffer *verbs.MR
}

// InGo returns a ping-pong and a bandwidth test that use the Go verbs.
func InGo(env *service.Env) []Workload {
	connected := func(use func(ctx context.Context, a, b *endpoint) (string, error)) func(context.Context) (string, error) {
		return func(ctx context.Context) (string, error) {
			a, b := &endpoint{device: openDevice(env, "node1")}, &endpoint{device: openDevice(env, "node3")}
			defer a.device.Close()
			defer b.device.Close()
			if err := errors.Join(a.prepare(), b.prepare()); err != nil {
				return "", err
			}
			if err := verbs.Connect(a.qp, b.qp); err != nil {
				return "", err
			}
			return use(ctx, a, b)
		}
	}
	return []Workload{
		{Title: "A ping-pong in Go from node1 to node3, across three switches", Run: connected(pingPong)},
		{Title: "RDMA writes in Go", Run: connected(streamWrites)},
	}
}

func openDevice(env *service.Env, name string) (device *verbs.Device) {
	env.Fabric.Do(func() {
		directory := env.Cluster.Directory
		h, _ := directory.Lookup(name) // the default fabric has it
		device = verbs.Attach(directory, env.Fabric.Adapter(h.Adapters[0]), new(host.Scope))
	})
	return device
}

func (e *endpoint) prepare() error {
	const depth = 4
	pd, err := e.device.AllocPD()
	if err != nil {
		return err
	}
	if e.buffer, err = pd.Register(make([]byte, bufferSize), verbs.AllAccess); err != nil {
		return err
	}
	if e.cq, err = e.device.CreateCQ(depth); err != nil {
		return err
	}
	e.qp, err = pd.CreateQP(verbs.QPConfig{SendCQ: e.cq})
	return err
}

// perform posts a request and waits for its completion.
func (e *endpoint) perform(ctx context.Context, request verbs.SendWR) error {
	if err := e.qp.PostSend(request); err != nil {
		return err
	}
	_, err := e.cq.Next(ctx)
	return err
}

func pingPong(ctx context.Context, from, to *endpoint) (string, error) {
	const messages, size = 20000, 64
	start := time.Now()
	for range messages {
		if err := to.qp.PostRecv(verbs.RecvWR{Local: to.buffer.SGE(0, size)}); err != nil {
			return "", err
		}
		if err := from.perform(ctx, verbs.SendWR{Op: verbs.Send, Local: from.buffer.SGE(0, size)}); err != nil {
			return "", err
		}
		if _, err := to.cq.Next(ctx); err != nil {
			return "", err
		}
		from, to = to, from
	}
	return fmt.Sprintf("%d messages of %d bytes, %v each way", messages, size, time.Since(start)/messages), nil
}

func streamWrites(ctx context.Context, from, to *endpoint) (string, error) {
	const writes = 500
	_, _ = rand.Read(from.buffer.Bytes()) // it cannot fail
	start := time.Now()
	for range writes {
		if err := from.perform(ctx, verbs.SendWR{Op: verbs.Write, Local: from.buffer.All(), Remote: to.buffer.Remote(0)}); err != nil {
			return "", err
		}
	}
	rate := writes * bufferSize / time.Since(start).Seconds()
	if !bytes.Equal(from.buffer.Bytes(), to.buffer.Bytes()) {
		return "", errors.New("the data that arrived differs from what was sent")
	}
	return fmt.Sprintf("%d writes of 1 MiB at %.1f GB/s, and every byte of the buffer agrees", writes, rate/1e9), nil
}
