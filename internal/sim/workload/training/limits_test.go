package training

import (
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimits(t *testing.T) {
	resolves := func(m Model) error {
		_, err := m.Resolve(1)
		return err
	}
	limitstest.Boundary(t, limitstest.Most("A training step", "1,048,576 for each number"), "from 1 to 1048576", func(n int) error {
		return resolves(Model{Parameters: 1e9, Tokens: n})
	})
	const layers, opsPerLayer = 100, 16
	limitstest.Boundary(t, limitstest.Most("A training step", "200 million operations")/(layers*opsPerLayer), "limit of 200 million", func(n int) error {
		return resolves(Model{Parameters: 1e9, Layers: layers, MicroBatches: n})
	})
}
