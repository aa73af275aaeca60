//go:build linux

package mlx5

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// An arming says which completion causes the next event.
type arming uint8

const (
	unarmed arming = iota
	armedSolicited
	armedAny
)

// The parts of a request to arm a CQ. Records hold the low 24 bits of a position.
const (
	positionMask  = 1<<24 - 1
	solicitedOnly = 1 << 24
	// The top bits count the events that the program has read, modulo 4.
	eventShift, eventMask = 28, 3
)

// A completionRing is the ring of a CQ. Its positions count CQEs.
type completionRing struct {
	ring            buffer
	slots, slotSize int
	// produced is the position of the next CQE, and room how many slots are known to be free.
	produced uint32
	room     int
	// The program writes how far it has polled to polledRecord.
	polledRecord, armRecord record

	armed   arming
	events  uint32
	onEvent func()
	// The last event came when produced was eventAt. The last solicited or failed CQE is before solicitedAt.
	eventAt, solicitedAt uint32

	cq     *uverbs.CQ
	rings  *rings
	number uint32
}

// NewCQ implements uverbs.Rings.
func (c *rings) NewCQ(cmd *uverbs.Command, cq *uverbs.CQ, entries int) (uverbs.CQRing, error) {
	req := uverbs.DriverRequest[abi.Mlx5CreateCQ](cmd)
	if req.CQECompEn != 0 {
		return nil, uverbs.Unsupported("compressed CQEs")
	}
	r := &completionRing{
		polledRecord: recordAt(cmd.Process, req.DBAddr, 0), armRecord: recordAt(cmd.Process, req.DBAddr, 1),
		cq: cq, rings: c, number: c.nextNumber(), onEvent: cq.Notify,
	}
	// A record of zero would read as a request for the first event.
	if err := cmp.Or(checkRecord(cmd.Process, req.DBAddr), r.armRecord.store(eventMask<<eventShift)); err != nil {
		return nil, err
	}
	if err := r.adopt(cmd, req.BufAddr, entries, int(req.CQESize)); err != nil {
		return nil, err
	}
	if cq.HasChannel() {
		c.listening = append(c.listening, r)
	}
	*uverbs.DriverResponse[uint32](cmd) = r.number
	return r, nil
}

func (r *completionRing) adopt(cmd *uverbs.Command, addr uint64, entries, slotSize int) (err error) {
	if slotSize != cqeSize && slotSize != 2*cqeSize {
		return uverbs.Invalid("a CQE has 64 or 128 bytes, not %d", slotSize)
	}
	r.slots, r.slotSize, r.room = 1<<bits.Len(uint(entries)), slotSize, 0
	r.ring, err = r.rings.adopt(cmd, addr, r.slots*slotSize)
	return err
}

// Push implements uverbs.CQRing.
func (r *completionRing) Push(c *adapter.Completion) bool {
	if r.room == 0 {
		// With overruns ignored, a ConnectX goes on round the ring. UCX then never says how far it has polled.
		if r.cq.IgnoresOverrun() {
			r.room = r.slots
		} else if r.room = r.slots - r.Unpolled(); r.room == 0 {
			return false
		}
	}
	r.room--
	var room [2 * cqeSize]byte
	slot := room[:r.slotSize]
	encodeCQE(slot, c, userIndex(c))
	if r.cq.Timestamps {
		r.rings.stamp(slot)
	}
	r.produce(slot)
	solicited := c.Solicited || c.Status != adapter.Success
	if solicited {
		r.solicitedAt = r.produced
	}
	if r.armed == armedAny || r.armed == armedSolicited && solicited {
		r.notify()
	}
	r.rings.Fabric.ExpectDoorbell()
	return true
}

// userIndex returns the number by which the provider finds the queue of a completion.
func userIndex(c *adapter.Completion) uint32 {
	if c.SRQ != nil {
		return c.SRQ.Context.(*uverbs.SRQ).Ring.(*sharedRing).user
	}
	return c.QP.Context.(*uverbs.QP).Rings.(*queuePair).user
}

func (r *completionRing) produce(slot []byte) {
	if r.produced&uint32(r.slots) != 0 {
		slot[len(slot)-1] |= ownerBit
	}
	r.ring.publish(slot, int(r.produced)&(r.slots-1)*r.slotSize)
	r.produced++
}

// arm follows a request, unless the event that it asks for has been sent. As on hardware, the
// event comes at once if a CQE was written that the program had not polled and not been told of.
func (r *completionRing) arm(request uint32) {
	if request>>eventShift&eventMask != r.events&eventMask {
		return
	}
	if r.armed == unarmed && r.cq.WantsEmptyEvent() {
		r.notify()
		return
	}
	wanted, newest := armedAny, r.produced
	if request&solicitedOnly != 0 {
		wanted, newest = armedSolicited, r.solicitedAt
	}
	r.armed = max(r.armed, wanted)
	if age := r.produced - newest; age < (r.produced-request)&positionMask && age < r.produced-r.eventAt {
		r.notify()
	}
}

func (r *completionRing) notify() {
	r.armed, r.events, r.eventAt = unarmed, r.events+1, r.produced
	r.onEvent()
}

// Armed implements uverbs.ArmedRing.
func (r *completionRing) Armed() (armed, solicitedOnly bool) {
	return r.armed != unarmed, r.armed == armedSolicited
}

// Behind implements uverbs.ArmedRing.
func (r *completionRing) Behind() bool { return r.rings.Rung() }

// Capacity implements uverbs.CQRing.
func (r *completionRing) Capacity() int { return r.slots - 1 }

// Unpolled implements uverbs.CQRing. If the program has ended, nothing is kept for it.
func (r *completionRing) Unpolled() int {
	polled, ok := r.polledRecord.load()
	if !ok {
		return 0
	}
	return min(int((r.produced-polled)&positionMask), r.slots)
}

// Resize implements uverbs.CQRing. A last CQE ends the old ring, and the provider itself moves those before it.
func (r *completionRing) Resize(cmd *uverbs.Command, entries int) error {
	req, resized := uverbs.DriverRequest[abi.Mlx5ResizeCQ](cmd), *r
	if r.Unpolled() == r.slots {
		return uverbs.Invalid("the CQ is full")
	}
	if err := resized.adopt(cmd, req.BufAddr, entries, int(req.CQESize)); err != nil {
		return err
	}
	last := make([]byte, r.slotSize)
	last[len(last)-1] = cqeResize << 4
	r.produce(last)
	unshare(r.ring.shared)
	resized.produced, resized.eventAt = r.produced, r.eventAt+1
	*r = resized
	return nil
}

// Release implements uverbs.CQRing.
func (r *completionRing) Release() {
	r.rings.listening = slices.DeleteFunc(r.rings.listening, func(other *completionRing) bool { return other == r })
	unshare(r.ring.shared)
}
