package doctor

import (
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/topology"
)

func TestSimilarLinksGetOneVerdict(t *testing.T) {
	half, narrow := topology.Rate{Width: 2, Speed: topology.HDR}, topology.Rate{Width: 1, Speed: topology.HDR}
	// The first 400 links are those of the hosts, 20 to a leaf.
	for name, c := range map[string]struct {
		rate topology.Rate
		has  func(link int) bool
		slow int
	}{
		"one host":   {half, func(i int) bool { return i == 7 }, 1},
		"one uplink": {half, func(i int) bool { return i == 410 }, 1},
		"some hosts": {half, func(i int) bool { return i < 400 && i%50 == 0 }, 8},
		"two full leaves, and a few on the others": {half, func(i int) bool { return i < 40 || i < 400 && i%20 == 0 }, 0},
		"a third of each leaf":                     {half, func(i int) bool { return i < 400 && i%3 == 0 }, 0},
		"all uplinks":                              {half, func(i int) bool { return i >= 400 }, 0},
		"a leaf on one lane":                       {narrow, func(i int) bool { return i < 20 }, 20},
		"a leaf at SDR":                            {topology.Rate{Width: 4, Speed: topology.SDR}, func(i int) bool { return i < 20 }, 20},
	} {
		f := configtest.Parse(t, "version: 1\nleaf-spine: {leaves: 20, spines: 4, hosts-per-leaf: 20, rate: 4xHDR}")
		x := newExamination(f)
		for i, l := range f.Links {
			if c.has(i) {
				l.Rate = c.rate
			}
			x.links = append(x.links, Link{Link: l, Best: l.Rate})
		}
		x.checkCabling()
		configtest.Equal(t, name, len(x.findings), c.slow)
	}
}
