package workload

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfRanks(t *testing.T) {
	limitstest.Boundary(t, limitstest.Most("A workload", "1,048,576 ranks"), "1 to 1048576 ranks", func(n int) error {
		_, err := NewBuilder(t.Context(), 0, n)
		return err
	})
}

// So many would fill a disk, so the lists are given their lengths.
func TestLimitOfOperations(t *testing.T) {
	const million = 1_000_000
	most := limitstest.Most("A workload", "2,147 million") / million
	limitstest.Boundary(t, most, "operations or dependencies", func(millions int) error {
		s := newSketch(t, 0)
		s.graph.nodes.length = millions * million
		return s.check(&Op{})
	})

	s := newSketch(t, 0)
	s.compute(0, 1)
	s.graph.edges.length = (most + 1) * million
	if _, err := s.Graph(); err == nil || !strings.Contains(err.Error(), "operations or dependencies") {
		t.Errorf("too many dependencies after the last operation give %v", err)
	}
}
