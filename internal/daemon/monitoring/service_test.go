package monitoring

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/doctor"
)

func start(t *testing.T) *service.Env {
	env := servicetest.Env(t, "")
	views := inspect.New(env)
	routes := routecheck.New(env, views)
	for _, s := range []any{views, routes, New(env, views, routes)} {
		env.API.Provide(s)
	}
	return env
}

func TestEveryCabledPortIsPolled(t *testing.T) {
	env := start(t)
	ports := servicetest.Call(t, env.API, MonitorPorts, api.None{})
	uplink := slices.IndexFunc(ports, func(p PortLoad) bool { return p.Node == "leaf1" && p.Port == 3 })
	if len(ports) != 16 || uplink < 0 || ports[uplink].Peer != "spine1:1" {
		t.Errorf("the ports are %+v", ports)
	}
	servicetest.Refused(t, env.API, MonitorHistory, inspect.PortQuery{Node: "leaf1", Port: 30}, "no cable")
}

func TestAFailedFanReachesDoctorAndTheMetrics(t *testing.T) {
	env := start(t)
	servicetest.Refused(t, env.API, SetPart, PartChange{Node: "leaf1", Part: "fan99", Failed: true}, `no part "fan99"`)
	servicetest.Call(t, env.API, SetPart, PartChange{Node: "leaf1", Part: "fan2", Failed: true})
	findings := servicetest.Call(t, env.API, Doctor, api.None{})
	if !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Node == "leaf1" && strings.Contains(f.Evidence, "fan") }) {
		t.Errorf("doctor finds %+v", findings)
	}
	w := httptest.NewRecorder()
	env.API.HandlerOf(Metrics.Declaration).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if want := `softib_part_failed{node="leaf1",part="fan2"} 1`; !strings.Contains(w.Body.String(), want) {
		t.Errorf("the metrics lack %s", want)
	}
}
