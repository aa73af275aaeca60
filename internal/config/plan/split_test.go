package plan_test

import (
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/topology"
)

func TestSplitPorts(t *testing.T) {
	const start = "version: 1\nswitches: {name: s, ports: 7}\nhosts: ['h[1-3]']\nlinks:\n"
	f := configtest.Parse(t, start+"- {from: 's:[4-6]', to: 'h[1-3]', cable: {kind: copper, connector: CXP, split: true}}")
	configtest.Equal(t, "a leg read back", configtest.Parse(t, configtest.Written(t, f, topology.YAML)).Links[2].Cable, topology.Cable{Medium: topology.Copper, Connector: topology.CXP, Split: true})
	for links, want := range map[string]string{
		"- {from: 's:7', to: h1, cable: {split: true}}":                                        "f:5: neither s:7 nor h1/softib0:1",
		"- s:1 h1\n- {from: 's:2', to: h2, cable: {split: true}}":                              "f:6: neither s:2",
		"- {from: 's:1', to: h1, rate: 12xQDR, cable: {split: true}}":                          "three links of 4x, not 12x",
		"- {from: 's:1', to: h1, cable: {connector: QSFP, split: true}}":                       "QSFP connector cannot carry 12xQDR",
		"- {from: 's:1', to: h1, rate: 4xSDR, cable: {kind: copper, length: 12, split: true}}": "reach of 10 m",
	} {
		_, err := topology.Parse("f", []byte(start+links))
		configtest.FailsWith(t, err, want)
	}
}
