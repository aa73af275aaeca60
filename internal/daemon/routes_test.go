package daemon

import (
	"log/slog"
	"testing"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/topology"
)

func TestEveryRouteHasItsService(t *testing.T) {
	in, err := Start(t.Context(), Options{Dir: t.TempDir(), Topology: topology.Default(), Log: slog.New(slog.DiscardHandler), Progress: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	for _, route := range api.Routes(api.BetweenParts) {
		if !in.API.Provides(route) {
			t.Errorf("services.go lacks the service of the route %q", route.Name)
		}
	}
}
