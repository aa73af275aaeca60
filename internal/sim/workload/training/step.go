package training

import (
	"context"
	"fmt"
	"time"

	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/internal/sim/workload"
)

// valueBytes is the size of an activation or a gradient, in bfloat16.
const valueBytes = 2

// A pass is the direction in which a micro-batch goes through the layers, and the step to its next stage.
type pass int

const (
	forward  pass = 1
	backward pass = -1
)

// Step returns the graph of one step of a resolved model, on GPUs that do so many operations a second.
func Step(ctx context.Context, m Model, flops float64) (*workload.Graph, error) {
	ranks := m.Data * m.Tensor * m.Pipeline
	builder, err := workload.NewBuilder(ctx, workload.RDMA, ranks)
	if err != nil {
		return nil, err
	}
	for number := range ranks {
		r := &rank{Model: m, builder: builder, flops: flops, number: number}
		if r.schedule(); r.err != nil {
			return nil, r.err
		}
	}
	return builder.Graph()
}

// A rank writes the operations of one GPU. Neighbouring ranks share a layer, and so are best in one host.
// Next come the copies of the model, and last the stages of the pipeline.
type rank struct {
	Model
	builder *workload.Builder
	flops   float64
	number  int

	// last is the operation that the next must wait for, if started.
	last    workload.ID
	started bool
	err     error
}

func (r *rank) shard() int   { return r.number % r.Tensor }
func (r *rank) replica() int { return r.number / r.Tensor % r.Data }
func (r *rank) stage() int   { return r.number / (r.Tensor * r.Data) }

// schedule fills the pipeline with forward passes, and then does one forward and one backward in turn.
func (r *rank) schedule() {
	ahead := min(r.Pipeline-1-r.stage(), r.MicroBatches)
	for i := range ahead + r.MicroBatches {
		if i < r.MicroBatches {
			r.microBatch(i, forward)
		}
		if i >= ahead {
			r.microBatch(i-ahead, backward)
		}
	}
}

func (r *rank) microBatch(batch int, p pass) {
	stride := int(p) * r.Tensor * r.Data
	message := workload.Op{CPU: 1, Tag: int64(batch), Size: r.activations() / int64(r.Tensor)}
	if from := r.stage() - int(p); 0 <= from && from < r.Pipeline {
		message.Kind, message.Peer = workload.Receive, int32(r.number-stride)
		r.then("pipeline", message)
	}
	for range (r.stage()+1)*r.Layers/r.Pipeline - r.stage()*r.Layers/r.Pipeline {
		r.layer(p)
		if p == backward && batch == r.MicroBatches-1 {
			r.reduceGradients()
		}
	}
	if to := r.stage() + int(p); 0 <= to && to < r.Pipeline {
		message.Kind, message.Peer = workload.Send, int32(r.number+stride)
		r.beside("pipeline", message)
	}
}

func (r *rank) activations() int64 { return int64(r.Tokens) * int64(r.Hidden) * valueBytes }

// parameters returns this rank's part of those of a layer that are so many times hidden².
func (r *rank) parameters(share float64) float64 {
	return float64(r.Parameters) / float64(r.Layers*r.Tensor) * share / (attentionShare + expertShare*float64(r.Experts))
}

func (r *rank) layer(p pass) {
	sum := func() {
		if r.Tensor > 1 {
			r.then("tensor", r.collective(collective.AllReduce, r.activations(), "tensor", r.stage(), r.replica()))
		}
	}
	route := func() {
		if r.Expert > 1 {
			size := r.activations() * int64(r.TopK) / int64(r.Tensor)
			r.then("experts", r.collective(collective.AllToAll, size, "experts", r.stage(), r.replica()/r.Expert, r.shard()))
		}
	}
	attention, experts := r.parameters(attentionShare), r.parameters(expertShare*float64(r.TopK))
	if p == forward {
		r.compute(p, attention)
		sum()
	}
	route()
	r.compute(p, experts)
	route()
	sum()
	if p == backward {
		r.compute(p, attention)
		sum()
	}
}

// compute takes two operations for each parameter and token going forward, and four going back.
func (r *rank) compute(p pass, parameters float64) {
	name, operations := "forward", 2*parameters*float64(r.Tokens)
	if p == backward {
		name, operations = "backward", 2*operations
	}
	r.then(name, workload.Op{Kind: workload.Compute, Duration: time.Duration(min(operations/r.flops*1e9, float64(2*workload.MaxDuration)))})
}

// reduceGradients sums a layer's gradients over its copies, while the backward pass goes on.
// An expert has fewer copies than the rest of the layer, if the experts are spread out.
func (r *rank) reduceGradients() {
	everywhere, experts := r.parameters(attentionShare), r.parameters(expertShare*float64(r.Experts/r.Expert))
	if r.Expert == 1 {
		everywhere += experts
	} else if r.Data > r.Expert {
		r.beside("expert gradients", r.collective(collective.AllReduce, int64(experts*valueBytes), "expert copies", r.stage(), r.replica()%r.Expert, r.shard()))
	}
	if r.Data > 1 {
		r.beside("gradients", r.collective(collective.AllReduce, int64(everywhere*valueBytes), "copies", r.stage(), r.shard()))
	}
}

// collective returns one among the ranks that give the same words for its group.
func (r *rank) collective(kind collective.Kind, size int64, group ...any) workload.Op {
	return workload.Op{Kind: workload.Collective, Collective: kind, Size: size, Group: r.builder.Group(fmt.Sprintln(group...))}
}

// beside adds an operation that follows the last, and that nothing waits for.
func (r *rank) beside(name string, op workload.Op) (id workload.ID) {
	op.Rank = int32(r.number)
	if r.err == nil {
		id, r.err = r.builder.Add(name, op)
	}
	if r.err == nil && r.started {
		r.builder.Require(id, r.last, false)
	}
	return id
}

// then adds an operation that follows the last, and that the next waits for.
func (r *rank) then(name string, op workload.Op) {
	r.last = r.beside(name, op)
	r.started = true
}
