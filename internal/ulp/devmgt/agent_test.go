package devmgt

import (
	"testing"

	"github.com/softib/softib/internal/engine/wire/mad"
)

var oneController = unit{{Services: []mad.ServiceEntry{{ID: 1}, {ID: 2}}}}

func TestModifiers(t *testing.T) {
	for modifier, want := range map[uint32]mad.Status{
		0x1_01_00: mad.StatusOK, 0x1_01_01: mad.StatusOK, 0x1_02_00: mad.StatusBadValue, 0x1_00_01: mad.StatusBadValue,
		0x0_00_00: mad.StatusNoController, 0x2_00_00: mad.StatusNoController,
	} {
		m := mad.New(mad.ClassDevice, mad.MethodGet, mad.AttrServiceEntries, modifier)
		if oneController.answer(m); m.Status() != want {
			t.Errorf("%#x: got %v, want %v", modifier, m.Status(), want)
		}
	}
}

func FuzzAgent(f *testing.F) {
	f.Add(uint16(mad.AttrControllerProfile), uint32(1))
	f.Add(uint16(mad.AttrServiceEntries), uint32(0x1_ff_00))
	f.Fuzz(func(t *testing.T, attr uint16, modifier uint32) {
		m := mad.New(mad.ClassDevice, mad.MethodGet, mad.AttrID(attr), modifier)
		if oneController.answer(m); !m.IsResponse() {
			t.Error("there is no response")
		}
	})
}
