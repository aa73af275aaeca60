package ops

import (
	"errors"
	"fmt"

	"github.com/softib/softib/internal/config/plan"
)

// SetDrain returns the managers.
var SetDrain = operation("managers/drain", "Move routes off switches, or let them back", answerWith[Drain](ListManagers))

// A Drain moves routes off switches, or lets them back.
type Drain struct {
	Switches []string `json:"switches"`
	Undo     bool     `json:"undo"`
}

func (op Drain) edit(d *draft) error {
	if len(op.Switches) == 0 {
		return errors.New("name a switch")
	}
	var switches []int
	for _, name := range op.Switches {
		nodes, err := d.Index.Nodes(name)
		if err != nil {
			return err
		} else if d.Nodes[nodes[0]].Kind != plan.Switch {
			return fmt.Errorf("%s is not a switch", name)
		}
		switches = append(switches, nodes...)
	}
	err := d.checkMasters()
	d.Drained = d.Mark(d.Drained, switches, !op.Undo)
	return err
}
