package capture

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
)

// A stream is a line of JSON that lists the ports, and then records. A record is the
// fields below, big-endian, and its data. The last has no data, and counts the last losses.
const (
	atTime      = 0
	atLost      = 8
	atPort      = 12
	atLen       = 14
	atKept      = 16
	atDirection = 18
	recordLen   = 19
)

// A backlog is kept in chunks, so that a tap never copies more than its packet.
const (
	chunkLen   = 256 << 10
	maxBacklog = 256 << 20
)

// A Recorder holds packets between the taps that see them and the reader of a stream.
// It never slows the fabric: past its backlog, packets are counted as lost.
type Recorder struct {
	// Ports names the ports, and WallTime dates an instant of the fabric.
	Ports    []string
	WallTime func(clock.Time) time.Time
	// Keep chooses packets, unless it is nil.
	Keep func(packet []byte) bool
	// SnapLen, unless 0, is the most that is kept of each packet.
	SnapLen int
	// HideKeys records zeros in place of the secret keys in management packets.
	HideKeys bool

	mu      sync.Mutex
	more    sync.Cond
	chunks  [][]byte
	spare   []byte
	backlog int
	lost    int
	closed  bool
}

// Tap returns a tap for Ports[port].
func (r *Recorder) Tap(port int) *link.Tap {
	return &link.Tap{See: func(at clock.Time, d link.Direction, packet []byte) {
		if r.Keep != nil && !r.Keep(packet) {
			return
		}
		if r.HideKeys {
			packet = withoutKeys(packet)
		}
		p := Packet{Time: r.WallTime(at), Port: port, Direction: d, Data: packet, Len: len(packet)}
		if r.SnapLen > 0 {
			p.Data = packet[:min(len(packet), r.SnapLen)]
		}
		r.offer(&p)
	}}
}

func (r *Recorder) offer(p *Packet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lost += p.Lost; r.backlog >= maxBacklog {
		r.lost++
	} else if !r.closed {
		r.add(p)
	}
}

func (r *Recorder) add(p *Packet) {
	size := recordLen + len(p.Data)
	if last := len(r.chunks) - 1; last < 0 || len(r.chunks[last])+size > chunkLen {
		if r.spare == nil {
			r.spare = make([]byte, 0, chunkLen)
		}
		r.chunks, r.spare = append(r.chunks, r.spare), nil
	}
	chunk := &r.chunks[len(r.chunks)-1]
	b := binary.BigEndian.AppendUint64(*chunk, uint64(p.Time.UnixNano()))
	b = binary.BigEndian.AppendUint32(b, uint32(r.lost))
	b = binary.BigEndian.AppendUint16(b, uint16(p.Port))
	b = binary.BigEndian.AppendUint16(b, uint16(p.Len))
	b = binary.BigEndian.AppendUint16(b, uint16(len(p.Data)))
	*chunk = append(append(b, byte(p.Direction)), p.Data...)
	r.backlog, r.lost = r.backlog+size, 0
	r.more.Signal()
}

// Close ends the recording. Stream returns when it has written what came before.
func (r *Recorder) Close() { r.end(0, true) }

// end counts some last losses. Unless whole, it leaves the stream without its last record.
func (r *Recorder) end(lost int, whole bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lost += lost; whole && !r.closed {
		r.add(new(Packet))
	}
	r.closed = true
	r.more.Signal()
}

// Stream writes packets to w as they come, until the recording ends or w fails.
func (r *Recorder) Stream(w io.Writer) error {
	err := json.NewEncoder(w).Encode(r.Ports)
	var chunk []byte
	for err == nil {
		if chunk = r.next(chunk); chunk == nil {
			break
		}
		_, err = w.Write(chunk)
	}
	return err
}

// next takes back a chunk that has been written, and waits for another. It returns nil at the end.
func (r *Recorder) next(written []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.more.L = &r.mu
	r.backlog, r.spare = r.backlog-len(written), written[:0]
	for len(r.chunks) == 0 {
		if r.closed {
			return nil
		}
		r.more.Wait()
	}
	chunk := r.chunks[0]
	r.chunks[0], r.chunks = nil, r.chunks[1:]
	return chunk
}
