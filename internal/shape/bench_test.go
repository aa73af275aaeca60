package shape_test

import (
	"fmt"
	"testing"

	"github.com/softib/softib/internal/shape"
)

// BenchmarkInfer takes a tree of Selene's size, and one with ten times the cables.
func BenchmarkInfer(b *testing.B) {
	for _, ports := range []int{26, 56} {
		f := generated(b, fmt.Sprintf("fat-tree: {ports: %d}", ports))
		b.Run(fmt.Sprint(len(f.Links), " links"), func(b *testing.B) {
			for b.Loop() {
				shape.Infer(f, nil)
			}
		})
	}
}
