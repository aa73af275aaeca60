package description

import (
	"runtime"
	"testing"
	"weak"

	"github.com/softib/softib/internal/config/plan"
)

func TestADescriptionDoesNotKeepThoseBeforeIt(t *testing.T) {
	next := func(d *Description) *Description {
		d, err := d.Edit().Finish()
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	d := next(&Description{Fabric: &plan.Fabric{Nodes: make([]plan.Node, 1)}})
	earlier := weak.Make(d)
	d = next(d)
	if runtime.GC(); earlier.Value() != nil {
		t.Error("the description before the last is still in memory")
	}
	runtime.KeepAlive(d)
}
