package goal

import (
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/sim/workload"
)

const recorded = `// softib recording, version 1
// partial
// rank 0 on "node 7": "a"
// rank 1 on "node2": "b"
num_ranks 2
rank 0 { send 8b to 1 }
rank 1 { recv 8b from 0 }
`

func TestRecording(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		text := strings.ReplaceAll(recorded, "\n", end)
		g, err := Read(t.Context(), "job", strings.NewReader(text))
		if err != nil {
			t.Fatalf("with %q: %v", end, err)
		}
		if g.Protocol != workload.RDMA || !g.Partial || !slices.Equal(g.Hosts, []string{"node 7", "node2"}) {
			t.Errorf("with %q: protocol %v, partial %v, hosts %q", end, g.Protocol, g.Partial, g.Hosts)
		}
		for _, c := range [][3]string{
			{"version 1", "version 2", "job:1: this recording has version 2"},
			{"// rank 1", "// rank 5", "job:4: want the host of rank 1"},
			{"num_ranks 2", "num_ranks 3", "job:5: num_ranks is 3, but"},
			{"recv 8b", "recv 8x", "job:7: want a size"},
		} {
			_, err := Read(t.Context(), "job", strings.NewReader(strings.Replace(text, c[0], c[1], 1)))
			if err == nil || !strings.Contains(err.Error(), c[2]) {
				t.Errorf("with %q and %s: got %v, want %s", end, c[1], err, c[2])
			}
		}
	}
}
