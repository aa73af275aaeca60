//go:build linux

package verbs

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

// whileDropping runs a case while the cable between the switches loses packets, and requires that it lost some.
func whileDropping(t *testing.T, f *harness.Fabric, program, name string, which ...string) {
	f.Softib(append([]string{"fault", "drop", "left:2"}, which...)...).Output()
	f.On("both", program, name).Output()
	var cleared []struct{ Hits int }
	if f.Softib("fault", "clear", "--json").JSON(&cleared); cleared[0].Hits == 0 {
		t.Errorf("%s lost no packet", name)
	}
}

func TestFailuresThatOtherStacksHad(t *testing.T) {
	t.Parallel()
	program, data := compile(t, "reported.c"), compile(t, "data.c")
	harness.UpEachModel(t, harness.Config{File: "testdata/reported.yaml"}, func(t *testing.T, f *harness.Fabric) {
		runCases(t, f, program)
		// The switches enforce partitions, so the packet between limited members ends at the one before its receiver.
		matches(t, f.On("both", "ibqueryerrors").Run().Stdout, `"right"[^#]* port 1: \[PortXmitConstraintErrors == [1-9]`)
		if r := f.On("both", program, "inline_size_above_the_limit").Run(); r.Stdout+r.Stderr != "" {
			t.Errorf("a refusal should print nothing: %s", r)
		}
		whileDropping(t, f, program, "senders_share_a_receiver", "--filter", "transport=rc", "--rate", "0.05")
		whileDropping(t, f, data, "atomics_in_host_order", "--filter", "transport=rc,to=both/dev0", "--limit", "1")
	})
}
