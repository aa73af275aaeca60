package monitor

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Board is what is known of a node's hardware.
type Board struct {
	Node                                      string
	Model, PartNumber, SerialNumber, Firmware string
	Sensors                                   []mad.Sensor
}

func (m *Monitor) board(node string) *Board {
	if m.boards[node] == nil {
		m.boards[node] = &Board{Node: node}
	}
	return m.boards[node]
}

func (m *Monitor) recordBoard(b *Board, answer mad.MAD) {
	if answer.Attr() == mad.AttrInventory {
		var v mad.Inventory
		mad.Decode(answer.Data(), &v)
		b.Model, b.PartNumber, b.SerialNumber, b.Firmware = v.Model.String(), v.PartNumber.String(), v.SerialNumber.String(), v.Firmware.String()
		return
	}
	var sensors mad.Sensors
	mad.Decode(answer.Data(), &sensors)
	for i, s := range sensors.List() {
		switch had := i < len(b.Sensors) && b.Sensors[i].Failed; {
		case s.Failed && !had:
			m.log(b.Node, 0, "%v %d has failed", s.Kind, s.Number)
		case !s.Failed && had:
			m.log(b.Node, 0, "%v %d is well again", s.Kind, s.Number)
		}
	}
	if !slices.Equal(b.Sensors, sensors.List()) {
		b.Sensors = slices.Clone(sensors.List())
	}
}
