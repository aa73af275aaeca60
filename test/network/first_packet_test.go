//go:build linux

package network

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

// In a fabric of this size, a host's network starts when another asks for its address. Each ping sends one request.
func TestAHostAnswersThePacketThatStartsIt(t *testing.T) {
	r := up(t, harness.Config{Text: `
version: 1
leaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 10}
gateways: [{name: gw1, in: leaf1}]`})
	r.sh("node1", "for n in 2 3 11 12; do ping -nc1 -W30 node$n; done")
	r.ping("lan", "node1")
	r.sh("lan", "for n in 4 13; do ping -nc1 -W30 node$n; done")
}
