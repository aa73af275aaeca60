package captures

import (
	"fmt"
	"testing"

	"github.com/softib/softib/internal/daemon/service/servicetest"
	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfPorts(t *testing.T) {
	env := servicetest.Env(t, "version: 1\nleaf-spine: {leaves: 5, spines: 1, hosts-per-leaf: 205}")
	env.API.Provide(New(env, nil))
	client := servicetest.Serve(t, env)
	limitstest.Boundary(t, limitstest.Most("Ports in one capture", "1,024"), "at most 1024", func(n int) error {
		var req Request
		for i := range n {
			req.At = append(req.At, fmt.Sprint("node", i+1))
		}
		_, stream, err := Start(t.Context(), client, req)
		if err == nil {
			stream.Close()
		}
		return err
	})
}
