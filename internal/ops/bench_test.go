package ops

import (
	"fmt"
	"testing"
)

// BenchmarkOperations measures a change and its undoing in a fabric of 2,662 hosts and 605
// switches, without the sweep that follows.
func BenchmarkOperations(b *testing.B) {
	r := start(b, "fat-tree: {ports: 22}")
	r.do(HostRemoval{"node9"})
	for _, pair := range [][2]Operation{
		{Pull{cables("node1")}, Plug{cables("node1")}},
		{NewHost{"late", "leaf1"}, HostRemoval{"late"}},
		{NewPartition{Name: "p", Full: list("node[10-999]")}, PartitionRemoval("p")},
		{NewTenant{Name: "t", Hosts: list("node[10-999]"), GuestsOn: list("node[1-8]"), Exclusive: true}, TenantRemoval{"t"}},
	} {
		b.Run(fmt.Sprintf("%T", pair[0]), func(b *testing.B) {
			for b.Loop() {
				for _, op := range pair {
					_, err := r.Make(b.Context(), op)
					must(b, err)
					b.StopTimer()
					must(b, r.Settle(b.Context()))
					b.StartTimer()
				}
			}
		})
	}
}
