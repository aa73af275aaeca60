package inspect

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
)

func start(t *testing.T) *service.Env {
	env := servicetest.Env(t, "")
	env.API.Provide(New(env))
	return env
}

func TestAPortShowsTheRoutesThatATraceTakes(t *testing.T) {
	env := start(t)
	trace := servicetest.Call(t, env.API, TraceRoute, TraceEnds{From: "node1", To: "node3"})
	if len(trace.Hops) != 4 || trace.Problem != "" || trace.Hops[3].B != "node3/softib0:1" {
		t.Fatalf("the trace is %+v", trace)
	}
	for _, number := range []int{3, 4} {
		port := servicetest.Call(t, env.API, GetPort, PortQuery{Node: "leaf1", Port: number})
		if taken := port.Name == trace.Hops[1].A; slices.Contains(port.Routes, trace.LID) != taken {
			t.Errorf("%s routes %v, and the trace to LID %d leaves by %s", port.Name, port.Routes, trace.LID, trace.Hops[1].A)
		}
	}
	servicetest.Refused(t, env.API, GetPort, PortQuery{Node: "leaf1", Port: 99}, "99")
	servicetest.Refused(t, env.API, TraceRoute, TraceEnds{From: "node1", To: "nowhere"}, "nowhere")
}

func TestAPulledCableShowsInEachView(t *testing.T) {
	env := start(t)
	before := servicetest.Call(t, env.API, GetMap, api.None{})
	if len(before.Nodes) != 8 || len(before.Links) != 8 {
		t.Fatalf("the map has %d nodes and %d links", len(before.Nodes), len(before.Links))
	}
	port := servicetest.Port(t, env, "node3")
	env.Fabric.Do(func() { port.Cable().SetCut(true) })

	if links := servicetest.Call(t, env.API, ops.ListLinks, lookup.Selection{At: []string{" node3 "}}); len(links) != 1 || links[0].Cause != "pulled" {
		t.Errorf("its links are %+v", links)
	}
	if after := servicetest.Call(t, env.API, GetMap, api.None{}); after.Revision == before.Revision {
		t.Error("the map keeps its revision")
	}
	if trace := servicetest.Call(t, env.API, TraceRoute, TraceEnds{From: "node1", To: "node3"}); trace.Problem == "" {
		t.Errorf("a trace still arrives: %+v", trace)
	}
}

func TestTheLatestEventsAreKeptInOrder(t *testing.T) {
	at := func(second int64) Event { return Event{Time: time.Unix(second, 0)} }
	got := EventQuery{Limit: 2}.latest([]Event{at(3), at(1), at(2)})
	if !reflect.DeepEqual(got, []Event{at(2), at(3)}) {
		t.Errorf("got %v", got)
	}
	servicetest.Refused(t, start(t).API, GetEvents, EventQuery{Kind: "mishap"}, "not a kind of event")
}
