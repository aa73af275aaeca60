package ops

import (
	"errors"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/manager/routing"
)

// SetRouting returns the managers.
var SetRouting = operation("managers/routing", "Route every subnet afresh with another engine", answerWith[Reroute](ListManagers))

// A Reroute chooses the routing engine of every subnet, by softib's name or OpenSM's.
type Reroute struct {
	Engine string `json:"engine"`
}

func (op Reroute) edit(d *draft) error {
	engine, err := routing.ParseEngine(op.Engine)
	switch {
	case op.Engine == "":
		return errors.New("name a routing engine")
	case err != nil:
		return err
	case engine == routing.File && slices.ContainsFunc(d.Policies(), func(p plan.Policy) bool { return p.Routing.File == "" }):
		return errors.New(`the engine "file" needs a file of routes, and the fabric file names none`)
	}
	d.Routing.Engine = string(engine)
	for i := range d.Overrides {
		d.Overrides[i].Routing.Engine = ""
	}
	return d.checkMasters()
}
