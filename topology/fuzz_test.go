package topology

import (
	"io"
	"strings"
	"testing"
)

// fuzzParse holds that whatever is read is valid, can be written in each format, and
// comes back from YAML the same.
func fuzzParse(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fabric, err := Parse("f", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		if len(fabric.Nodes) > 500 {
			return
		}
		for _, format := range []Format{Ibnetdiscover, Dot, Slurm} {
			equal(t, "error", fabric.Write(io.Discard, format), nil)
		}
		again := parse(t, written(t, fabric, YAML))
		sameFabric(t, again, fabric)
	})
}

func FuzzYAML(f *testing.F) {
	fuzzParse(f, managed, routed, "version: 1\ntorus: {size: [2, 3]}", "version: 1\ndragonfly: {switches-per-group: 2}", "version: 1\nrail: {hosts: 2, rails: 2, ports: 4}")
}

func FuzzNet(f *testing.F) {
	fuzzParse(f, netDump, ibsimNet, strings.ReplaceAll(ibsimRoom, `include "chassis"`, ibsimChassis))
}
func FuzzPortList(f *testing.F) { fuzzParse(f, portList) }

func fuzzOpenSM(f *testing.F, files OpenSMFiles, seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		fabric := parse(t, netDump)
		if readOpenSM(t, fabric, files, text) == nil {
			equal(t, "error", fabric.Validate(), nil)
		}
	})
}

func FuzzOpenSMConf(f *testing.F) {
	seed, _, _ := strings.Cut(openSMConf, "partition_config")
	fuzzOpenSM(f, OpenSMFiles{Conf: "c"}, seed)
}
func FuzzPartitionsConf(f *testing.F) { fuzzOpenSM(f, OpenSMFiles{Partitions: "p"}, partitionsConf) }
func FuzzQoSPolicy(f *testing.F)      { fuzzOpenSM(f, OpenSMFiles{QoSPolicy: "q"}, qosPolicy) }
func FuzzNodeNameMap(f *testing.F)    { fuzzOpenSM(f, OpenSMFiles{NodeNameMap: "m"}, nameMap) }
