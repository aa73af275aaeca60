package capture

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/softib/softib/internal/engine/link"
)

// ErrCutShort says that a stream broke off. The packets before the break are whole.
var ErrCutShort = errors.New("the capture broke off")

// A Reader reads what Recorder.Stream wrote.
type Reader struct {
	// Ports names the ports that packets refer to.
	Ports []string
	// Lost counts the packets that have gone unrecorded so far.
	Lost int

	in     *bufio.Reader
	packet Packet
}

// NewReader reads the start of a stream.
func NewReader(stream io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(stream, chunkLen)}
	line, err := r.in.ReadSlice('\n')
	if err != nil || json.Unmarshal(line, &r.Ports) != nil || len(r.Ports) == 0 {
		return nil, ErrCutShort
	}
	return r, nil
}

// Next returns a packet that is valid until the next call, or io.EOF at the recording's end.
func (r *Reader) Next() (*Packet, error) {
	head, err := r.in.Peek(recordLen)
	if err != nil {
		return nil, ErrCutShort
	}
	be := binary.BigEndian
	record, err := r.in.Peek(recordLen + int(be.Uint16(head[atKept:])))
	if err != nil {
		return nil, ErrCutShort
	}
	_, _ = r.in.Discard(len(record)) // it is buffered
	p := &r.packet
	*p = Packet{
		Time: time.Unix(0, int64(be.Uint64(record[atTime:]))), Lost: int(be.Uint32(record[atLost:])),
		Port: int(be.Uint16(record[atPort:])), Direction: link.Direction(record[atDirection] & 1),
		Len: int(be.Uint16(record[atLen:])), Data: record[recordLen:],
	}
	r.Lost += p.Lost
	switch {
	case len(p.Data) == 0:
		return nil, io.EOF
	case p.Port >= len(r.Ports) || p.Len < len(p.Data):
		return nil, ErrCutShort
	}
	return p, nil
}

// Idle reports whether Next would have to wait for the stream.
func (r *Reader) Idle() bool { return r.in.Buffered() == 0 }
