package record

import (
	"encoding/binary"
	"fmt"
	"iter"
	"os"
)

// chunkLen is how much of each rank stays in memory.
const chunkLen = 64 << 10

type opKind uint8

const (
	compute opKind = iota
	send
	receive
	// A response is a send by the adapter, for a read or an atomic operation.
	response
	// A requirement is not an operation. It says that the one before it requires another.
	requirement
)

type operation struct {
	kind opKind
	// amount is nanoseconds, bytes, or the label that is required.
	amount, tag int64
	// peer is an index of graph.ranks.
	peer, nic int
}

// A spool keeps operations in a temporary file, since GOAL wants each rank's together.
type spool struct {
	file *os.File
	size int64
	err  error
}

// spooled are the operations of one rank.
type spooled struct {
	chunks []chunk
	tail   []byte
}

type chunk struct{ at, length int64 }

func (s *spool) add(to *spooled, op operation) {
	for _, n := range [...]int64{int64(op.kind), op.amount, op.tag, int64(op.peer), int64(op.nic)} {
		to.tail = binary.AppendVarint(to.tail, n)
	}
	if len(to.tail) >= chunkLen {
		to.chunks = append(to.chunks, chunk{s.size, int64(len(to.tail))})
		s.write(to.tail)
		to.tail = to.tail[:0]
	}
}

func (s *spool) write(data []byte) {
	var err error
	if s.file == nil && s.err == nil {
		if s.file, err = os.CreateTemp("", "softib-record-"); err == nil {
			_ = os.Remove(s.file.Name()) // it stays while it is open
		}
	}
	if err == nil && s.err == nil {
		_, err = s.file.Write(data)
		s.size += int64(len(data))
	}
	s.check(err)
}

func (s *spool) check(err error) {
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("a long recording needs a temporary file: %w; set TMPDIR to a folder that has room", err)
	}
}

// all yields a rank's operations. It ends early if it sets s.err.
func (s *spool) all(of *spooled) iter.Seq[operation] {
	return func(yield func(operation) bool) {
		for _, c := range of.chunks {
			data := make([]byte, c.length)
			_, err := s.file.ReadAt(data, c.at)
			if s.check(err); s.err != nil || !decode(data, yield) {
				return
			}
		}
		decode(of.tail, yield)
	}
}

func decode(data []byte, yield func(operation) bool) bool {
	next := func() int64 {
		n, length := binary.Varint(data)
		data = data[length:]
		return n
	}
	for len(data) > 0 {
		if !yield(operation{kind: opKind(next()), amount: next(), tag: next(), peer: int(next()), nic: int(next())}) {
			return false
		}
	}
	return true
}
