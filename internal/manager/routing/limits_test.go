//go:build linux

package routing

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/topology"
)

func TestLimitOfTheLayeredEngine(t *testing.T) {
	limitstest.Boundary(t, limitstest.Most("Switches for the lanes engine", "1,024"), "at most 1024 switches", func(n int) error {
		b := newBuilder(n, 0)
		for i := 1; i < n; i++ {
			b.join(i/32, i, 32)
		}
		b.host(0)
		b.host(n - 1)
		if tables := Route(b.done(0), Options{Engine: Layered}); tables.Engine != Layered {
			return errors.New(strings.Join(tables.Warnings, "\n"))
		}
		return nil
	})
}

func TestLimitOfTriedFailures(t *testing.T) {
	harness.Long(t)
	work, least := limitstest.Most("Table entries that sm check", "100 million"), limitstest.Most("Table entries that sm check", "3 failures")
	for _, ports := range []int{24, 52} {
		f, err := topology.FatTree{Ports: ports}.Build()
		if err != nil {
			t.Fatal(err)
		}
		tables := Route(FromTopology(f, f.Subnets()[0]), Options{})
		ranked, want := RankFailures(tables, Options{}), max(work/(tables.net.size()*tables.net.lids), least)
		for _, list := range [][]Failure{ranked.Switches, ranked.Cables} {
			if tried := slices.DeleteFunc(list, func(f Failure) bool { return f.After == nil || f.After == &ranked.Now }); len(tried) != want {
				t.Errorf("with switches of %d ports, %d failures are tried, want %d", ports, len(tried), want)
			}
		}
	}
}
