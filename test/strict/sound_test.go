//go:build linux

package strict

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestSoundProgramsGiveNoWarningUnderChaos(t *testing.T) {
	f := harness.New(t, harness.Config{})
	for _, name := range []string{"woken_by_alarm", "reuse_after_delivery", "xrc_srq"} {
		if r := run(t, f, "--strict=fail", "--chaos", "1", "--adapter", "connectx6", compile(t, "testdata/"+name+".c")); r.Status != 0 {
			t.Errorf("%s: %s", name, r)
		}
	}
}
