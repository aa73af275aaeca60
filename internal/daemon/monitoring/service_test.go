package monitoring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/doctor"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/internal/ops"
)

func start(t *testing.T, file string) *service.Env {
	env := servicetest.Env(t, file)
	views := inspect.New(env)
	routes := routecheck.New(env, views)
	for _, s := range []any{views, routes, New(env, views, routes)} {
		env.API.Provide(s)
	}
	return env
}

func TestEveryCabledPortIsPolled(t *testing.T) {
	env := start(t, "")
	ports := servicetest.Call(t, env.API, MonitorPorts, api.None{})
	uplink := slices.IndexFunc(ports, func(p PortLoad) bool { return p.Node == "leaf1" && p.Port == 3 })
	if len(ports) != 16 || uplink < 0 || ports[uplink].Peer != "spine1:1" {
		t.Errorf("the ports are %+v", ports)
	}
	servicetest.Refused(t, env.API, MonitorHistory, inspect.PortQuery{Node: "leaf1", Port: 30}, "no cable")
}

func TestAFailedFanReachesDoctorAndTheMetrics(t *testing.T) {
	env := start(t, "")
	servicetest.Refused(t, env.API, SetPart, PartChange{Node: "leaf1", Part: "fan99", Failed: true}, `no part "fan99"`)
	servicetest.Call(t, env.API, SetPart, PartChange{Node: "leaf1", Part: "fan2", Failed: true})
	findings := servicetest.Call(t, env.API, Doctor, api.None{})
	if !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Node == "leaf1" && strings.Contains(f.Evidence, "fan") }) {
		t.Errorf("doctor finds %+v", findings)
	}
	hasMetric(t, env, `softib_part_failed{node="leaf1",part="fan2"} 1`)
}

func hasMetric(t *testing.T, env *service.Env, line string) {
	t.Helper()
	w := httptest.NewRecorder()
	env.API.HandlerOf(Metrics.Declaration).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if !strings.Contains(w.Body.String(), line+"\n") {
		t.Errorf("the metrics lack %s", line)
	}
}

func TestAHostWithSeveralAdaptersCanBeNamed(t *testing.T) {
	env := start(t, "version: 1\nswitches: [leaf1]\nhosts: [{name: node1, adapters: [{name: softib0}, {name: softib1}]}]\nlinks: ['node1/softib0 leaf1', 'node1/softib1 leaf1']")
	part := servicetest.Call(t, env.API, SetPart, PartChange{Node: "node1", Part: "temperature1", Failed: true})
	if !part.Failed {
		t.Errorf("the part is %+v", part)
	}
	hasMetric(t, env, `softib_part_failed{node="node1/softib0",part="temperature1"} 1`)
	hasMetric(t, env, `softib_part_failed{node="node1/softib1",part="temperature1"} 1`)
	servicetest.Call(t, env.API, MonitorHistory, inspect.PortQuery{Node: "node1", Port: 1})
}

func TestALinkThatIsDownHasNoRate(t *testing.T) {
	const metric = `softib_port_rate_bytes_per_second{node="leaf1",peer="spine1:1",port="3"} `
	env := start(t, "")
	hasMetric(t, env, metric+"4e+09")
	links := servicetest.Call(t, env.API, ops.CutLinks, ops.Pull{Cables: ops.Cables{At: []string{"leaf1:3"}}})
	if text, _ := json.Marshal(links); strings.Contains(string(text), `"rate"`) {
		t.Errorf("the link is %s", text)
	}
	hasMetric(t, env, metric+"0")
}

func TestDoctorKnowsTheBestRateOfACableLaidAtRunTime(t *testing.T) {
	env := start(t, "")
	late := ops.Cables{At: []string{"late"}}
	servicetest.Call(t, env.API, ops.AddHost, ops.NewHost{Name: "late", At: "leaf1"})
	for range monitor.Flapping {
		servicetest.Call(t, env.API, ops.RepairLinks, ops.Repair{Cables: late})
		servicetest.Call(t, env.API, ops.DegradeLink, ops.Degradation{Cables: late, Width: 1})
	}
	findings := servicetest.Call(t, env.API, Doctor, api.None{})
	if len(findings) != 1 || !strings.Contains(findings[0].Evidence, "1xQDR, and both ports can do 4xQDR") {
		t.Errorf("doctor finds %+v, want a slow link that does not flap", findings)
	}
}

func TestReadersResetsAndNewHostsMayOverlapPolls(t *testing.T) {
	env := start(t, "")
	var all sync.WaitGroup
	repeat := func(call func(i int) error) {
		all.Go(func() {
			for i := range 3 {
				if err := call(i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	repeat(func(int) error { _, err := MonitorBoards.Call(t.Context(), env.API, api.None{}); return err })
	repeat(func(int) error { _, err := MonitorEvents.Call(t.Context(), env.API, api.None{}); return err })
	repeat(func(int) error { _, err := ResetCounters.Call(t.Context(), env.API, lookup.Selection{}); return err })
	repeat(func(i int) error {
		_, err := ops.AddHost.Call(t.Context(), env.API, ops.NewHost{Name: fmt.Sprint("late", i), At: "leaf1"})
		return err
	})
	all.Wait()
	for _, b := range servicetest.Call(t, env.API, MonitorBoards, api.None{}) {
		if !b.Answers {
			t.Errorf("%s does not answer", b.Node)
		}
	}
	if ports := servicetest.Call(t, env.API, MonitorPorts, api.None{}); len(ports) != 16+2*3 {
		t.Errorf("%d ports are polled", len(ports))
	}
}

func TestAReaderThatGivesUpLeavesTheMonitorWorking(t *testing.T) {
	env := start(t, "")
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for range 5 { // each call may or may not begin a poll
		if _, err := MonitorPorts.Call(gone, env.API, api.None{}); err != nil && !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
	ports := servicetest.Call(t, env.API, MonitorPorts, api.None{})
	if len(ports) != 16 || slices.ContainsFunc(ports, func(p PortLoad) bool { return !p.Answers }) {
		t.Errorf("the ports are %+v", ports)
	}
}
