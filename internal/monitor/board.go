package monitor

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Board is what is known of a node's hardware.
type Board struct {
	Node                                      string
	Model, PartNumber, SerialNumber, Firmware string
	// Answers says whether the latest poll read the sensors. If not, Sensors is empty.
	Answers bool
	Sensors []mad.Sensor

	// lastRead is what the node last answered, however long ago. answered is set if that was in the current poll.
	lastRead []mad.Sensor
	answered bool
}

// endPoll publishes what a poll has read. It waits for the poll's end, since an adapter can answer at either of its ports.
func (b *Board) endPoll() {
	b.Answers, b.Sensors = b.answered, nil
	if b.Answers {
		b.Sensors = b.lastRead
	}
}

func (r *Results) board(node string) *Board {
	if r.boards[node] == nil {
		r.boards[node] = &Board{Node: node}
	}
	return r.boards[node]
}

func (r *Results) recordBoard(b *Board, answer mad.MAD, now clock.Time) {
	if answer.Attr() == mad.AttrInventory {
		var v mad.Inventory
		mad.Decode(answer.Data(), &v)
		b.Model, b.PartNumber, b.SerialNumber, b.Firmware = v.Model.String(), v.PartNumber.String(), v.SerialNumber.String(), v.Firmware.String()
		return
	}
	var sensors mad.Sensors
	mad.Decode(answer.Data(), &sensors)
	for i, s := range sensors.List() {
		switch had := i < len(b.lastRead) && b.lastRead[i].Failed; {
		case s.Failed && !had:
			r.log(now, b.Node, 0, "%v %d has failed", s.Kind, s.Number)
		case !s.Failed && had:
			r.log(now, b.Node, 0, "%v %d works again", s.Kind, s.Number)
		}
	}
	b.answered = true
	if !slices.Equal(b.lastRead, sensors.List()) {
		b.lastRead = slices.Clone(sensors.List())
	}
}
