//go:build linux

package storage

import (
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
)

func TestGatewaysInTwoPartsAreRefused(t *testing.T) {
	limitstest.Rule("Gateways, and arrays", "all gateways in one part")
	config := harness.PartConfigs(t, 2, harness.Config{})[0]
	f := harness.New(t, harness.Config{})
	file := f.WriteFile("f.yaml", `version: 1
leaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}
storage: {fibre-channel: {gateways: [node1, node4], arrays: [{name: r, luns: [{size: 1MiB}]}]}}
`)
	f.Softib(append([]string{"up", "-f", file}, config.Args...)...).Fails("must be in one part")
}
