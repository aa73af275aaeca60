package counters

import (
	"maps"
	"testing"

	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/lookup"
)

func TestACounterIsSetOnTheChosenPortAlone(t *testing.T) {
	env := servicetest.Env(t, "")
	env.API.Provide(New(env))
	one := lookup.Selection{At: []string{"leaf1:3"}}
	servicetest.Call(t, env.API, SetCounters, CounterValues{Selection: one, Values: map[string]uint64{"symbolerrorcounter": 500}})
	servicetest.Refused(t, env.API, SetCounters, CounterValues{Selection: one, Values: map[string]uint64{"SymbolErrorCounter": 1, "Typo": 1}}, `no counter "Typo"`)

	got := map[string]uint64{}
	for _, p := range servicetest.Call(t, env.API, GetCounters, lookup.Selection{At: []string{"leaf1"}}) {
		got[p.Port] = p.Counters["SymbolErrorCounter"]
	}
	if want := map[string]uint64{"leaf1:1": 0, "leaf1:2": 0, "leaf1:3": 500, "leaf1:4": 0}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
