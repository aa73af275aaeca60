package parts

import (
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/topology"
)

func TestLimitOfParts(t *testing.T) {
	f, err := topology.FatTree{Ports: 32}.Build()
	if err != nil {
		t.Fatal(err)
	}
	limitstest.Boundary(t, limitstest.Most("Parts", "1,024"), "1 to 1024 parts", func(n int) error {
		_, err := Split(f, n)
		return err
	})
}
