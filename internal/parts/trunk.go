package parts

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// A frame is a kind, one byte that depends on it, the number of a cable,
// the length of the body, and the body.
const (
	frameHeaderLen = 10
	// maxFrame holds the longest train at the smallest MTU.
	maxFrame = 2 * dma.MaxBuffer
)

type frameKind uint8

const (
	// heartbeatFrame also follows the states that open a trunk.
	heartbeatFrame frameKind = iota
	// stateFrame has an endState.
	stateFrame
	// trainFrame has whole packets. Its byte counts the switches that they have passed.
	trainFrame
	// creditFrame has the number of trains that have left the buffer of the lane in its byte.
	creditFrame
	// receiptFrame has the numbers of trains that are no longer in transit.
	receiptFrame
	// pingFrame asks for an echoFrame, whose byte is 1 if its sender has work.
	pingFrame
	echoFrame
	closeFrame
)

type frame struct {
	kind  frameKind
	extra uint8
	cable int
	body  []byte
}

var errLeft = errors.New("it has left")

// A trunk carries all the cables between two parts.
type trunk struct {
	fabric *fabric.Fabric
	peer   *peer
	conn   *tls.Conn
	// heard is set, under the fabric's lock, when the other end has told its cables' states.
	heard bool
	train trainReader
	// sent and taken count management frames, under the fabric's lock.
	sent, taken int
	// receipts, and pinged, which is set while an echo is due, are under the fabric's lock too.
	receipts receipts
	pinged   bool

	mu sync.Mutex
	// queued gathers frames while the batch before is written.
	queued []byte
	more   chan struct{}
}

// runTrunk makes conn the peer's trunk, in place of any other, until it fails or ctx ends.
func runTrunk(ctx context.Context, f *fabric.Fabric, p *peer, conn *tls.Conn, timeout time.Duration) error {
	t := &trunk{fabric: f, peer: p, conn: conn, more: make(chan struct{}, 1)}
	t.receipts.awaited, t.receipts.timer.Fire = map[uint64]*link.Exchange{}, t.sendReceipts
	f.Do(t.attach)
	ctx, fail := context.WithCancelCause(ctx)
	var halves sync.WaitGroup
	halves.Go(func() {
		fail(t.read(timeout))
		f.Do(t.detach)
		_ = conn.SetWriteDeadline(time.Now()) // nothing more is worth waiting for
	})
	fail(t.write(ctx, timeout))
	hangUp(conn)
	halves.Wait()
	return explainLoss(context.Cause(ctx), timeout)
}

func explainLoss(err error, timeout time.Duration) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("it stalled for %v", timeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("its connection closed")
	}
	return err
}

func (t *trunk) attach() {
	if old := t.peer.trunk; old != nil {
		old.detach()
		hangUp(old.conn)
	}
	t.peer.trunk = t
	t.peer.sync()
	t.send(frame{kind: heartbeatFrame}, nil)
}

func (t *trunk) detach() {
	if t.peer.trunk != t {
		return
	}
	t.peer.trunk = nil
	t.dropReceipts()
	for _, s := range t.peer.standIns {
		s.reset()
	}
}

// send queues a frame, whose body ends with what appendMore adds. It never blocks for long.
func (t *trunk) send(f frame, appendMore func([]byte) []byte) {
	t.mu.Lock()
	b := binary.BigEndian.AppendUint32(append(t.queued, byte(f.kind), f.extra), uint32(f.cable))
	b = append(b, 0, 0, 0, 0)
	start := len(b)
	if b = append(b, f.body...); appendMore != nil {
		b = appendMore(b)
	}
	binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	t.queued = b
	t.mu.Unlock()
	select {
	case t.more <- struct{}{}:
	default:
	}
}

func (t *trunk) backlog() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.queued)
}

func (t *trunk) write(ctx context.Context, timeout time.Duration) error {
	const heartbeatsPerTimeout = 5
	heartbeat := time.NewTicker(timeout / heartbeatsPerTimeout)
	defer heartbeat.Stop()
	var batch []byte
	for leaving := false; !leaving; {
		select {
		case <-t.more:
		case <-heartbeat.C:
			t.fabric.Do(t.peer.sync)
			t.send(frame{kind: heartbeatFrame}, nil)
		case <-ctx.Done():
			if leaving = true; !errors.Is(context.Cause(ctx), context.Canceled) {
				return nil
			}
			t.send(frame{kind: closeFrame}, nil)
		}
		t.mu.Lock()
		batch, t.queued = t.queued, batch[:0]
		t.mu.Unlock()
		for piece := range slices.Chunk(batch, socketBuffer) {
			_ = t.conn.SetWriteDeadline(time.Now().Add(timeout)) // if it is closed, Write says so
			if err := writeAtOnce(t.conn, piece); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trunk) read(timeout time.Duration) error {
	raw := socketOf(t.conn)
	raw.in = bufio.NewReaderSize(raw.Conn, socketBuffer)
	in := bufio.NewReader(t.conn)
	var body []byte
	for {
		_ = t.conn.SetReadDeadline(time.Now().Add(timeout)) // if it is closed, reading says so
		f, err := readFrame(in, body)
		if err == nil {
			body, err = f.body, t.take(f)
		}
		if err != nil {
			return err
		}
	}
}

// readFrame puts the body in scratch if it fits.
func readFrame(in *bufio.Reader, scratch []byte) (frame, error) {
	head, err := in.Peek(frameHeaderLen)
	if err != nil {
		return frame{}, err
	}
	f, length := frame{kind: frameKind(head[0]), extra: head[1], cable: int(binary.BigEndian.Uint32(head[2:]))}, binary.BigEndian.Uint32(head[6:])
	if f.kind > closeFrame || length > maxFrame {
		return f, fmt.Errorf("it sent garbage: a frame of kind %d and %d bytes", f.kind, length)
	}
	_, _ = in.Discard(frameHeaderLen) // it is buffered
	f.body = slices.Grow(scratch[:0], int(length))[:length]
	_, err = io.ReadFull(in, f.body)
	return f, err
}

// take acts on one frame. Packets are checked before the fabric is locked.
func (t *trunk) take(f frame) error {
	if f.kind == closeFrame {
		return errLeft
	}
	var err error
	if f.kind == trainFrame {
		err = t.train.read(f.body)
	}
	t.fabric.Enter()
	defer t.fabric.Leave()
	if f.kind == stateFrame || f.kind == trainFrame && t.train.first.VL == wire.VL15 {
		t.taken++
	}
	var exchange *link.Exchange
	if f.kind == trainFrame && t.peer.trunk == t {
		exchange = t.oweReceipt(&t.train.first)
		// This thread is work outside the engine too: it has just decrypted and checked the frame.
		t.fabric.AddBacklog(len(f.body))
		t.fabric.RemoveBacklog(len(f.body))
	}
	switch {
	case err != nil:
	case t.peer.trunk != t:
		return errors.New("it has connected again")
	case f.kind == heartbeatFrame:
		if joined := t.peer.mesh.Joined; !t.heard && joined != nil {
			joined()
		}
		t.heard = true
	case f.kind == receiptFrame:
		err = t.receipts.take(f.body)
	case f.kind == pingFrame:
		t.sendEcho()
	case f.kind == echoFrame:
		t.takeEcho(f)
	case t.peer.standIns[f.cable] == nil:
		// A part tells of a cable as soon as it has laid it, which the other may not have yet.
		if f.kind != stateFrame {
			err = fmt.Errorf("there is no cable %d", f.cable)
		}
	case t.peer.standIns[f.cable].carries == nil:
	case f.kind == stateFrame:
		err = t.peer.standIns[f.cable].applyState(f.body)
	case f.kind == creditFrame:
		err = t.peer.standIns[f.cable].credit(f.extra, f.body)
	default:
		t.peer.standIns[f.cable].inject(&t.train, f.extra, exchange)
	}
	if err != nil {
		return fmt.Errorf("it sent garbage: %w", err)
	}
	return nil
}
