package training

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/sim/workload"
)

// A Count is a number of parameters. As text it may end in M, B or T, as in 70B.
type Count float64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Count) UnmarshalText(text []byte) error {
	plain := strings.NewReplacer(" ", "", "_", "", "M", "e6", "B", "e9", "G", "e9", "T", "e12").Replace(strings.ToUpper(string(text)))
	n, err := strconv.ParseFloat(plain, 64)
	if err != nil || !(1e6 <= n && n <= 1e14) {
		return fmt.Errorf("%s is not a number of parameters: want one from 1M to 100T, such as 70B", textfile.Quote(string(text)))
	}
	*c = Count(n)
	return nil
}

// A Model is what is trained, and how. Zero values take defaults. Its short form is the parameters.
type Model struct {
	Parameters Count `yaml:"parameters"`
	Layers     int   `yaml:"layers"`
	Hidden     int   `yaml:"hidden"`
	// Experts are in each layer, and each token goes to TopK of them.
	Experts int `yaml:"experts"`
	TopK    int `yaml:"top-k"`
	// Tokens are in a micro-batch, and each pipeline runs so many MicroBatches in a step.
	Tokens       int `yaml:"tokens"`
	MicroBatches int `yaml:"micro-batches"`

	// Data defaults to what fills the hosts. Expert divides Data.
	Data     int `yaml:"data-parallel"`
	Tensor   int `yaml:"tensor-parallel"`
	Pipeline int `yaml:"pipeline-parallel"`
	Expert   int `yaml:"expert-parallel"`
}

// UnmarshalText reads the short form.
func (m *Model) UnmarshalText(text []byte) error { return m.Parameters.UnmarshalText(text) }

// A layer has so many times hidden² parameters in its attention, and in each expert.
const attentionShare, expertShare = 4.0, 8.0

// Resolve returns the model with its defaults, for so many GPUs.
func (m Model) Resolve(gpus int) (Model, error) {
	const most = 1 << 20
	for _, n := range []int{m.Layers, m.Hidden, m.Experts, m.TopK, m.Tokens, m.MicroBatches, m.Data, m.Tensor, m.Pipeline, m.Expert} {
		if n < 0 || n > most {
			return m, fmt.Errorf("each number of a training step must be from 1 to %d, not %d", most, n)
		}
	}
	if m.Parameters == 0 {
		return m, errors.New("a training step needs the size of its model, as in parameters=70B")
	}
	m.Tensor, m.Pipeline, m.Expert = cmp.Or(m.Tensor, 1), cmp.Or(m.Pipeline, 1), cmp.Or(m.Expert, 1)
	m.Data, m.Experts = cmp.Or(m.Data, max(gpus/(m.Tensor*m.Pipeline*m.Expert), 1)*m.Expert), cmp.Or(m.Experts, m.Expert)
	m.TopK, m.Tokens, m.MicroBatches = cmp.Or(m.TopK, min(m.Experts, 2)), cmp.Or(m.Tokens, 4096), cmp.Or(m.MicroBatches, max(8, 4*m.Pipeline))
	m.findShape()
	const opsPerLayer, mostOps = 16, 200e6
	switch ranks := float64(m.Data) * float64(m.Tensor) * float64(m.Pipeline); {
	case ranks > float64(min(gpus, workload.MaxRanks)):
		return m, fmt.Errorf("data %d × tensor %d × pipeline %d needs %.0f GPUs, and the hosts have %d: use more hosts, or set ranks-per-host", m.Data, m.Tensor, m.Pipeline, ranks, gpus)
	case m.Data%m.Expert != 0 || m.Experts%m.Expert != 0:
		return m, fmt.Errorf("expert-parallel %d must divide both data-parallel %d and the %d experts", m.Expert, m.Data, m.Experts)
	case m.TopK > m.Experts:
		return m, fmt.Errorf("top-k is %d, but there are only %d experts", m.TopK, m.Experts)
	case m.Layers < m.Pipeline:
		return m, fmt.Errorf("%d layers cannot fill a pipeline of %d stages", m.Layers, m.Pipeline)
	case opsPerLayer*float64(m.Data*m.Tensor)*float64(m.Layers*m.MicroBatches) > mostOps:
		return m, errors.New("the step has more than the limit of 200 million operations: use fewer micro-batches")
	}
	return m, nil
}

// findShape fills in the layers and the hidden size. Published models are about 100 times as wide as they are deep.
func (m *Model) findShape() {
	const aspect = 100
	volume := float64(m.Parameters) / (attentionShare + expertShare*float64(m.Experts)) // layers × hidden²
	layers := math.Cbrt(volume / (aspect * aspect))
	if m.Hidden != 0 {
		layers = min(volume/float64(m.Hidden*m.Hidden), 1<<20)
	}
	m.Layers = cmp.Or(m.Layers, max(int(math.Round(layers/float64(m.Pipeline))), 1)*m.Pipeline)
	m.Hidden = cmp.Or(m.Hidden, int(math.Round(math.Sqrt(volume/float64(m.Layers)))))
}

// String describes a resolved model.
func (m Model) String() string {
	text := fmt.Sprintf("%gB parameters in %d layers of width %d", float64(m.Parameters)/1e9, m.Layers, m.Hidden)
	split := fmt.Sprintf("data %d, tensor %d, pipeline %d", m.Data, m.Tensor, m.Pipeline)
	if m.Experts > 1 {
		text += fmt.Sprintf(", with %d of %d experts", m.TopK, m.Experts)
		split += fmt.Sprintf(", expert %d", m.Expert)
	}
	return fmt.Sprintf("%s; %s; %d micro-batches of %d tokens", text, split, m.MicroBatches, m.Tokens)
}
