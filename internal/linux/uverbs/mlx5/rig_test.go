//go:build linux

package mlx5

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"
)

const (
	sendBlocks, recvSlots, cqSlots = 16, 16, 256
	recvSize                       = recvSlots * segmentSize
)

// A program does what the mlx5 provider would, with one CQ and one doorbell page.
type program struct {
	*rings
	*ut.Program
	shared          bool
	cq, polled      uint32
	cqRing, records []byte
	doorbells       int
}

// An end is the provider's side of a QP.
type end struct {
	*queuePair
	memory, record []byte
	sent, received uint16
}

func eachKindOfRing(t *testing.T, test func(*testing.T, *program)) {
	t.Run("shared", func(t *testing.T) { test(t, newProgram(t, true)) })
	t.Run("private", func(t *testing.T) { test(t, newProgram(t, false)) })
}

func newProgram(t testing.TB, shared bool) *program {
	p := &program{Program: ut.Open(t, Provider), shared: shared, records: ut.Mapped(t, 4*pageSize)}
	p.rings = p.Device.Rings().(*rings)
	_, err := p.newPage()
	ut.Must(t, err)
	p.cqRing = p.ringMemory(cqSlots * cqeSize)
	for i := range cqSlots {
		p.cqRing[(i+1)*cqeSize-1] = 0xF0
	}
	p.cq = p.Program.NewCQ(cqSlots-1, abi.Bytes(&abi.Mlx5CreateCQ{BufAddr: ut.AddressOf(p.cqRing), DBAddr: ut.AddressOf(p.records), CQESize: cqeSize}))
	return p
}

func (p *program) ringMemory(size int) []byte {
	if !p.shared {
		return ut.Mapped(p.T, size)
	}
	offset := int64(abi.MLX5_IB_MMAP_GET_CONTIGUOUS_PAGES << 8 * pageSize)
	fd, err := p.Map(p.Call, offset, size)
	ut.Must(p.T, err)
	defer unix.Close(fd)
	memory, err := unix.Mmap(fd, offset, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	ut.Must(p.T, err)
	p.T.Cleanup(func() { _ = unix.Munmap(memory) })
	return memory
}

func (p *program) newEnd(flags uint32) *end {
	e := &end{memory: p.ringMemory(recvSize + sendBlocks*blockSize), record: p.records[64*(1+len(p.qps)):]}
	qp, err := p.QP(p.Program.NewQP(p.cq, abi.Bytes(&abi.Mlx5CreateQP{
		BufAddr: ut.AddressOf(e.memory), DBAddr: ut.AddressOf(e.record), SQWQECount: sendBlocks, RQWQECount: recvSlots, RQWQEShift: 4,
		Flags: flags, Uidx: uint32(len(p.qps)),
	})))
	ut.Must(p.T, err)
	if e.queuePair = qp.Rings.(*queuePair); (e.buffer.shared != nil) != p.shared {
		p.T.Fatalf("the ring is shared: %v", !p.shared)
	}
	return e
}

// pointer returns a segment that names a piece of the program's buffer. Remote is its like for a write or a read.
func (p *program) pointer(offset, length int) []byte {
	return be.AppendUint64(be.AppendUint32(be.AppendUint32(nil, uint32(length)), p.Key), ut.AddressOf(p.Buffer[offset:]))
}

func (p *program) remote(offset int) []byte {
	return be.AppendUint64(be.AppendUint64(nil, ut.AddressOf(p.Buffer[offset:])), uint64(p.Key)<<32)
}

func inline(text string) []byte {
	segment := append(be.AppendUint32(nil, inlineBit|uint32(len(text))), text...)
	return append(segment, make([]byte, -len(segment)&(segmentSize-1))...)
}

// post writes a WQE with these segments after its control segment, the record and a register.
func (p *program) post(e *end, opcode uint8, segments []byte) {
	ring := e.memory[recvSize:]
	at := int(e.sent) % sendBlocks * blockSize
	word := control(uint64(e.sent)<<40 | uint64(opcode)<<32 | uint64(e.Number())<<8 | uint64(1+len(segments)/segmentSize))
	clear(ring[at : at+segmentSize])
	be.PutUint64(ring[at:], uint64(word))
	copy(ring, segments[copy(ring[at+segmentSize:], segments):])
	e.sent += word.blocks()
	be.PutUint32(e.record[4:], uint32(e.sent))
	p.doorbells++
	be.PutUint64(p.uarMemory[firstSendRegister+p.doorbells%2*sendRegisterSize:], uint64(word))
}

func (*program) postRecv(e *end, pointer []byte) {
	copy(e.memory[int(e.received)%recvSlots*segmentSize:], pointer)
	e.received++
	be.PutUint32(e.record, uint32(e.received))
}

// run is the poller.
func (p *program) run() {
	for p.Rung() {
		p.Fabric.Enter()
		p.Take()
		p.Fabric.Leave()
	}
}

// poll returns the next CQE, or nil.
func (p *program) poll() []byte {
	cqe := p.cqRing[p.polled%cqSlots*cqeSize:][:cqeSize]
	if last := cqe[cqeSize-1]; last>>4 == 0xF || uint32(last&ownerBit) != p.polled/cqSlots%2 {
		return nil
	}
	p.polled++
	be.PutUint32(p.records, p.polled)
	return cqe
}

// expect requires that the next CQE is of a kind.
func (p *program) expect(kind uint8) []byte {
	cqe := p.poll()
	if cqe == nil || cqe[cqeSize-1]>>4 != kind {
		p.T.Fatalf("got the CQE %x, want one of kind %d: %v", cqe, kind, p.Adapter.Env.Why.Events())
	}
	return cqe
}
