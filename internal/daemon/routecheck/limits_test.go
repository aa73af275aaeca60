package routecheck

import (
	"testing"

	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfAskedPaths(t *testing.T) {
	env := servicetest.Env(t, "")
	svc := New(env, inspect.New(env))
	env.API.Provide(svc)
	limitstest.Boundary(t, limitstest.Most("Paths whose SL", "4,194,304"), "more than 4194304 to ask", func(n int) error {
		_, err := svc.askLevels(t.Context(), new(subnetSnapshot), int64(n))
		return err
	})
}
