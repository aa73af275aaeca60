package training

import (
	"math"
	"strings"
	"testing"

	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/internal/sim/workload"
)

// What a step computes and sends follows from its numbers.
func TestTotals(t *testing.T) {
	const layers, hidden, tokens, batches = 6, 1000, 500, 5
	// Each layer has 4 + 8 × 4 million parameters, of which a token uses 4 + 8 × 2.
	m, err := Model{Parameters: layers * 36e6, Layers: layers, Experts: 4, Tokens: tokens, MicroBatches: batches, Tensor: 2, Pipeline: 3, Expert: 2}.Resolve(25)
	if err != nil || m.Hidden != hidden || m.Data != 4 {
		t.Fatal(m, err)
	}
	g, err := Step(t.Context(), m, 1e12)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for id, op := range g.Ops() {
		switch name, _, _ := strings.Cut(g.Describe(id), " ("); {
		case op.Kind == workload.Compute:
			got["operations"] += op.Duration.Seconds() * 1e12
		case op.Kind != workload.Receive:
			got[name] += float64(op.Size)
		}
		if op.Kind == workload.Collective && op.Collective == collective.AllToAll {
			if ranks := g.Groups[op.Group].Ranks; len(ranks) != 2 || ranks[1]-ranks[0] != 2 {
				t.Fatalf("experts are spread over ranks %v", ranks)
			}
		}
	}
	const activations, passes = tokens * hidden * 2, 2 * batches * 4
	for name, want := range map[string]float64{
		"operations": 6 * layers * 20e6 * tokens * batches * 4, "tensor": 2 * layers * passes * activations * 2,
		"experts": 2 * layers * passes * activations * 2, "pipeline": 2 * passes * activations,
		"gradients": 4 * layers * 4e6 * 2, "expert gradients": 2 * layers * 32e6 * 2,
	} {
		if math.Abs(got[name]-want) > want*1e-4 {
			t.Errorf("%s: %g, want %g", name, got[name], want)
		}
	}
}

func TestModelsThatCannotRun(t *testing.T) {
	for want, m := range map[string]Model{
		"needs the size of its model": {Tensor: 2},
		"needs 16 GPUs":               {Parameters: 1e9, Tensor: 4, Pipeline: 4},
		"must divide":                 {Parameters: 1e9, Data: 4, Expert: 3},
		"cannot fill a pipeline":      {Parameters: 1e9, Layers: 2, Pipeline: 4},
		"only 1 experts":              {Parameters: 1e9, TopK: 2},
		"not -1":                      {Parameters: 1e9, Tokens: -1},
		"limit of 200 million":        {Parameters: 1e9, MicroBatches: 1e6},
	} {
		if _, err := m.Resolve(8); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCounts(t *testing.T) {
	for text, want := range map[string]Count{"70B": 70e9, "1.5 b": 1.5e9, "350M": 350e6, "1T": 1e12, "7e9": 7e9, "70": 0, "NaN": 0, "1,5B": 0} {
		var got Count
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s is %g, %v", text, got, err)
		}
	}
}
