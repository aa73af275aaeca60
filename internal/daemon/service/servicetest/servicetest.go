// Package servicetest starts a fabric for the unit tests of a service. Only tests import it.
package servicetest

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/service"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

// Env starts a fabric with its subnet up and no services, which ends with the test. An empty
// file gives the default fabric.
func Env(t testing.TB, file string) *service.Env {
	t.Helper()
	c, err := ops.Start(t.Context(), Load(t, file), ops.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() }) // it has no state file that could fail
	return service.NewEnv(c, service.Options{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler), Done: t.Context().Done()})
}

// Load reads the text of a fabric file.
func Load(t testing.TB, file string) *topology.Fabric {
	t.Helper()
	if file == "" {
		return topology.Default()
	}
	f, err := topology.Parse("test.yaml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Call calls a route that must succeed.
func Call[Req, Resp any](t testing.TB, via api.Caller, route api.Route[Req, Resp], req Req) Resp {
	t.Helper()
	resp, err := route.Call(t.Context(), via, req)
	if err != nil {
		t.Fatalf("%s: %v", route.Name, err)
	}
	return resp
}

// Refused calls a route that must fail with an error that contains want, and returns that error's code.
func Refused[Req, Resp any](t testing.TB, via api.Caller, route api.Route[Req, Resp], req Req, want string) string {
	t.Helper()
	_, err := route.Call(t.Context(), via, req)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s %+v: got the error %v, want %q", route.Name, req, err, want)
	}
	return api.CodeOf(err)
}

// Serve serves the routes of the services provided so far on the control socket, and returns a client.
func Serve(t testing.TB, env *service.Env) *api.Client {
	t.Helper()
	socket, err := control.Listen(env.Dir)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: env.API.Handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(socket) }() // returns when the server is closed
	t.Cleanup(func() { _, _ = server.Close(), socket.Release() })
	return control.NewClient(env.Dir)
}

// Port returns one port, by NODE[:PORT]. The caller uses it with the fabric locked.
func Port(t testing.TB, env *service.Env, name string) *node.Port {
	t.Helper()
	p, err := fabric.Locked(env.Fabric, func() (*node.Port, error) { return env.Find.Port(name) })
	if err != nil {
		t.Fatal(err)
	}
	return p
}
