package multipath

import (
	"context"
	"fmt"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/verbstest"
)

func TestLimitOfPaths(t *testing.T) {
	most := limitstest.Most("Paths of a disk", "16")
	withRig(t, func(t *testing.T, r *rig) {
		paths := make([]Path, most+1)
		for i := range paths {
			paths[i] = Path{fmt.Sprint(i), r.paths[0].Dial}
		}
		d := verbstest.Must(Open(t.Context(), Config{Find: func(context.Context) ([]Path, error) { return paths, nil }}))
		defer d.Close()
		if err := d.Read(make([]byte, 512), 0); err != nil || len(d.Paths()) != most {
			t.Errorf("the disk has %d paths: %v", len(d.Paths()), err)
		}
	})
}
