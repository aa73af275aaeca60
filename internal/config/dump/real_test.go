package dump_test

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/topology"
)

var realClusters = []struct {
	file                             string
	switches, adapters, hosts, links int
	warning                          string
}{
	{"selene-compute-2021.topo", 666, 4341, 469, 12852, ""},
	{"ufm-director-putty-2021.topo", 400, 2328, 383, 8723, ""},
	{"ufm-lab-2021.topo", 2, 13, 5, 16, ""},
	{"topograph-ndr.topo", 40, 582, 193, 1114, ""},
	{"loginoff-fdr10.topo", 8, 144, 144, 192, ""},
	{"manpage-2007.topo", 2, 4, 4, 7, "it runs at 1xSDR"},
	{"mellanox-2016.topo", 2, 6, 5, 10, ""},
	{"avakas-2016.ports", 25, 281, 281, 569, ""},
	{"treydock-test.ports", 4, 3, 3, 4, "from this end only"},
	{"ibsim-net.2sw2path4hca2port.net", 2, 2, 2, 6, ""},
}

func TestRealClusters(t *testing.T) {
	for _, c := range realClusters {
		t.Run(c.file, func(t *testing.T) {
			f, err := topology.Load(configtest.RealFile(t, "topologies/"+c.file))
			if err != nil {
				t.Fatal(err)
			}
			got := [...]int{f.Count(topology.Switch), f.Count(topology.Adapter), len(f.Hosts()), len(f.Links)}
			if want := [...]int{c.switches, c.adapters, c.hosts, c.links}; got != want {
				t.Errorf("switches, adapters, hosts, links = %v, want %v", got, want)
			}
			if (len(f.Warnings) == 0) != (c.warning == "") {
				t.Errorf("warnings = %v, want %q", f.Warnings, c.warning)
			}
			for _, w := range f.Warnings {
				if !strings.Contains(w.Message, c.warning) {
					t.Errorf("unexpected warning %v", w)
				}
			}
			for _, format := range []topology.Format{topology.YAML, topology.Ibnetdiscover} {
				configtest.SameFabric(t, configtest.Parse(t, configtest.Written(t, f, format)), f)
			}
		})
	}
}

func BenchmarkLoadSelene(b *testing.B) {
	file := configtest.RealFile(b, "topologies/selene-compute-2021.topo")
	for b.Loop() {
		if _, err := topology.Load(file); err != nil {
			b.Fatal(err)
		}
	}
}
