package chakra

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/internal/sim/workload"
)

func number(field protowire.Number, v uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), v)
}

func nested(field protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
}

func attribute(name string, value []byte) []byte { return nested(10, nested(1, []byte(name)), value) }

func integer(name string, v uint64) []byte { return attribute(name, number(9, v)) }

func newNode(id, kind uint64, more ...[]byte) []byte {
	return slices.Concat(number(1, id), nested(2, []byte("n")), number(3, kind), slices.Concat(more...))
}

func trace(nodes ...[]byte) []byte {
	file := protowire.AppendBytes(nil, nested(1, []byte("0.0.4")))
	for _, n := range nodes {
		file = protowire.AppendBytes(file, n)
	}
	return file
}

func folder(t *testing.T, ranks ...[]byte) string {
	dir := t.TempDir()
	for rank, file := range ranks {
		if file == nil {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("job.%d.et", rank)), file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func gather(group string) []byte {
	return newNode(9, 7, integer("comm_type", 2), integer("comm_size", 100), attribute("pg_name", nested(29, []byte(group))))
}

var first = trace(
	newNode(1, 5, integer("comm_dst", 1), attribute("comm_size", number(17, 2*64)), integer("comm_tag", 3), nested(5, []byte{2, 3}), number(4, 77)),
	newNode(2, 4, number(7, 5), number(4, 2)),
	newNode(3, 4, attribute("num_ops", protowire.AppendFixed64(protowire.AppendTag(nil, 3, protowire.Fixed64Type), math.Float64bits(4e6))), integer("stream", 7)),
	newNode(4, 7, attribute("is_cpu_op", number(27, 1)), number(7, 2)),
	gather("a"),
)

func TestATrace(t *testing.T) {
	dir := folder(t, first, trace(newNode(1, 6, integer("comm_src", 0), integer("comm_tag", 3)), gather("b")), trace(gather("a")))
	want := []workload.Op{
		{Kind: workload.Send, Peer: 1, Size: 64, Tag: 3},
		{Kind: workload.Compute, CPU: 1, Duration: 5 * time.Microsecond},
		{Kind: workload.Compute, CPU: 2, Duration: 4 * time.Microsecond},
		{Kind: workload.Compute, CPU: 3, Duration: 2 * time.Microsecond},
		{Kind: workload.Collective, Collective: collective.AllGather, Size: 100},
		{Kind: workload.Receive, Rank: 1, Tag: 3},
	}
	for _, path := range []string{dir, filepath.Join(dir, "job"), filepath.Join(dir, "job.1.et")} {
		g, err := Load(t.Context(), path, Options{FLOPS: 1e12})
		if err != nil || !IsTrace(path) {
			t.Fatal(path, err)
		}
		for id, op := range g.Ops() {
			if int(id) < len(want) && op != want[id] {
				t.Errorf("operation %d is %+v", id, op)
			}
		}
		if got := fmt.Sprint(g.Len(), g.Groups); got != "8 [{a [0 2]} {b [1]}]" {
			t.Errorf("got %s", got)
		}
	}
}

func reduceAlong(id uint64, involved ...byte) []byte {
	return newNode(id, 7, integer("comm_type", 0), integer("comm_size", 100), attribute("involved_dim", nested(28, nested(1, involved))))
}

func TestInvolvedDimensionsChooseTheRanks(t *testing.T) {
	dir := folder(t, slices.Repeat([][]byte{trace(reduceAlong(1, 1, 0), reduceAlong(2, 0, 1), reduceAlong(3, 1, 1, 0))}, 6)...)
	g, err := Load(t.Context(), dir, Options{FLOPS: 1, Dimensions: []int{3, 2}})
	if err != nil {
		t.Fatal(err)
	}
	var groups [][]int
	for _, group := range g.Groups {
		groups = append(groups, group.Ranks)
	}
	if got := fmt.Sprint(groups); got != "[[0 1 2] [0 3] [0 1 2 3 4 5] [1 4] [2 5] [3 4 5]]" {
		t.Error(got)
	}
	for want, dimensions := range map[string][]int{"--set dimensions=": nil, "has 6 ranks, but the dimensions multiply to 8": {4, 2}} {
		if _, err := Load(t.Context(), dir, Options{FLOPS: 1, Dimensions: dimensions}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	idle := trace(newNode(1, 4))
	for want, files := range map[string][][]byte{
		"has no Chakra trace": {},
		"lacks job.1.et":      {idle, nil, idle},
		"job.1.et: the trace is damaged at its node number 1: the file ends in the middle":  {idle, idle[:len(idle)-1]},
		"job.0.et: this is not a Chakra trace":                                              {[]byte(`{"schema": "1.0.2", "nodes": []}`)},
		"does not start with metadata":                                                      {protowire.AppendBytes(nil, newNode(1, 4))},
		"node 1 depends on node 8, which is not in the file":                                {trace(newNode(1, 4, number(5, 8)))},
		"an earlier node has the same id":                                                   {trace(newNode(1, 4), newNode(1, 4))},
		"it lacks the attribute comm_size":                                                  {trace(newNode(1, 7, integer("comm_type", 0)))},
		"comm_type must be from 0 to 9, not 10":                                             {trace(newNode(1, 7, integer("comm_type", 10), integer("comm_size", 1)))},
		"a compute must take from 0 to 24 hours":                                            {trace(newNode(1, 4, number(7, 1<<63)))},
		"job.1.et: rank 1's node 1 n (compute) is in a cycle: it waits for rank 1's node 2": {idle, trace(newNode(1, 4, number(5, 2)), newNode(2, 4, number(4, 1)))},
		"job.0.et: rank 0's node 5 n (receive from rank 1, tag 0) is an unmatched receive":  {trace(newNode(5, 6, integer("comm_src", 1))), idle},
	} {
		if _, err := Load(t.Context(), folder(t, files...), Options{FLOPS: 1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPublishedTraces(t *testing.T) {
	for name, want := range map[string]string{
		"all_reduce-8npus_1MB":            "all-reduce of 1048576 bytes among 8 ranks",
		"all_to_all-16npus_1MB":           "all-to-all of 1048576 bytes among 16 ranks",
		"custom_ring_allreduce_8npus_1MB": "send of 131072 bytes to rank 1",
	} {
		if g, err := Load(t.Context(), configtest.RealFile(t, "workloads/"+name), Options{FLOPS: 1}); err != nil {
			t.Error(err)
		} else if got := g.Describe(0); !strings.Contains(got, want) {
			t.Errorf("%s starts with %s", name, got)
		}
	}
}

func FuzzReadRank(f *testing.F) {
	f.Add(first)
	f.Add(trace(reduceAlong(1, 1, 0)))
	f.Add(trace(gather("a"), newNode(1, 6, integer("comm_src", 0), number(5, 9))))
	f.Fuzz(func(t *testing.T, file []byte) {
		b, err := workload.NewBuilder(t.Context(), workload.RDMA, 2, "f")
		for rank := 0; rank < 2 && err == nil; rank++ {
			err = readRank(b, rank, bufio.NewReader(bytes.NewReader(file)), Options{FLOPS: 1e12, Dimensions: []int{1, 2}})
		}
		if err != nil {
			return
		}
		if _, err := b.Graph(); err != nil && !strings.HasPrefix(err.Error(), "f: ") {
			t.Errorf("got %v", err)
		}
	})
}
