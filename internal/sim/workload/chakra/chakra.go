package chakra

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/internal/sim/workload"
)

// maxMessage bounds one node, or the metadata.
const maxMessage = 256 << 20

// collectives are indexed by Chakra's CollectiveCommType.
var collectives = []collective.Kind{
	collective.AllReduce, collective.Reduce, collective.AllGather, collective.Gather, collective.Scatter,
	collective.Broadcast, collective.AllToAll, collective.ReduceScatter, collective.ReduceScatter, collective.Barrier,
}

// Options are what a trace does not say itself.
type Options struct {
	// FLOPS is the speed of a node that gives its number of operations and no duration.
	FLOPS float64
	// Dimensions, if set, are the lengths of the grid of ranks that involved_dim refers to. The first varies fastest.
	Dimensions []int
}

// Load reads the trace at a path, as [IsTrace] takes it.
func Load(ctx context.Context, path string, o Options) (*workload.Graph, error) {
	files, err := findFiles(path)
	if err != nil {
		return nil, err
	}
	inGrid := 1
	for _, length := range o.Dimensions {
		inGrid *= length
	}
	if o.Dimensions != nil && inGrid != len(files) {
		return nil, textfile.Errorf(path, 0, "the trace has %d ranks, but the dimensions multiply to %d", len(files), inGrid)
	}
	builder, err := workload.NewBuilder(ctx, workload.RDMA, len(files), files...)
	if err != nil {
		return nil, textfile.Errorf(path, 0, "%v", err)
	}
	for rank, file := range files {
		err := workload.ReadFile(file, func(in *bufio.Reader) error {
			if err := readRank(builder, rank, in, o); err != nil {
				return textfile.Errorf(file, 0, "%v", err)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return builder.Graph()
}

// A rankReader adds the nodes of one file to the graph.
type rankReader struct {
	builder *workload.Builder
	labels  *workload.Labels
	rank    int32
	Options
	// cpus numbers the streams and threads that compute, from 1. Messages use 0, so no compute delays them.
	cpus map[stream]uint16
}

type stream struct {
	isThread bool
	number   int64
}

func readRank(builder *workload.Builder, rank int, in *bufio.Reader, o Options) error {
	r := &rankReader{builder, builder.NewLabels(), int32(rank), o, make(map[stream]uint16)}
	var message bytes.Buffer
	err := readMessage(in, &message)
	if err == nil {
		err = checkMetadata(message.Bytes())
	}
	if err != nil {
		return fmt.Errorf("this is not a Chakra trace, since it does not start with metadata (%w); chakra_converter makes one from PyTorch's JSON", err)
	}
	n := node{numbers: make(map[string]int64)}
	for count := 1; ; count++ {
		if err = readMessage(in, &message); errors.Is(err, io.EOF) {
			break
		} else if err == nil {
			err = n.decode(message.Bytes())
		}
		if err != nil {
			return fmt.Errorf("the trace is damaged at its node number %d: %w", count, err)
		}
		if err := r.add(&n, count); err != nil {
			return fmt.Errorf("node %d (%s): %w", n.id, textfile.Quote(n.name), err)
		}
	}
	if d, missing, found := r.labels.Undefined(); found {
		return fmt.Errorf("node %d depends on node %d, which is not in the file", d.Op.Number, missing.Number)
	}
	return nil
}

// readMessage reads a length, and a message of that length. It returns io.EOF only between messages.
func readMessage(in *bufio.Reader, message *bytes.Buffer) error {
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return err
	}
	if length > maxMessage {
		return fmt.Errorf("it claims %d bytes, and the limit is %d MiB", length, maxMessage>>20)
	}
	message.Reset()
	if _, err = io.CopyN(message, in, int64(length)); errors.Is(err, io.EOF) {
		return errors.New("the file ends in the middle of it")
	}
	return err
}

func (r *rankReader) add(n *node, position int) error {
	op, err := r.operation(n)
	if err != nil {
		return err
	}
	id, err := r.builder.Add(fmt.Sprintf("node %d %s", n.id, n.name), op)
	if err != nil {
		return err
	}
	label := workload.Label{Number: n.id}
	if !r.labels.Define(label, id) {
		return errors.New("an earlier node has the same id")
	}
	for _, before := range n.data {
		r.labels.Require(workload.Dependency{Op: label, Before: workload.Label{Number: before}, Line: position})
	}
	// A control dependency is the call that the node was made in. The converter from PyTorch
	// leaves the outermost calls out, and gives the root itself as its own.
	for _, before := range n.control {
		if before != n.id {
			r.labels.Require(workload.Dependency{Op: label, Before: workload.Label{Number: before}, Optional: true})
		}
	}
	return nil
}

func (r *rankReader) operation(n *node) (op workload.Op, err error) {
	// need returns an attribute that must be there.
	need := func(name string, most int64) int64 {
		value, ok := n.numbers[name]
		if !ok {
			err = fmt.Errorf("it lacks the attribute %s", name)
		} else if value < 0 || value > most {
			value, err = 0, fmt.Errorf("%s must be from 0 to %d, not %d", name, most, value)
		}
		return value
	}
	op.Rank, op.Size, op.Tag = r.rank, n.numbers["comm_size"], n.numbers["comm_tag"]
	// On the processor, a node of communication is only the call that starts a kernel.
	onHost := n.numbers["is_cpu_op"] != 0
	switch {
	case n.kind == sendNode && !onHost:
		op.Kind, op.Peer, op.Size = workload.Send, int32(need("comm_dst", math.MaxInt32)), need("comm_size", workload.MaxSize)
	case n.kind == receiveNode && !onHost:
		op.Kind, op.Peer = workload.Receive, int32(need("comm_src", math.MaxInt32))
	case n.kind == collectiveNode && !onHost:
		var group string
		group, err = r.groupOf(n)
		op.Kind, op.Collective, op.Group = workload.Collective, collectives[need("comm_type", int64(len(collectives)-1))], r.builder.Group(group)
		if op.Collective != collective.Barrier {
			op.Size = need("comm_size", workload.MaxSize)
		}
	default:
		return r.compute(n, onHost), nil
	}
	return op, err
}

// groupOf returns a name that all ranks of a collective agree on. Without a pg_name, they are the ranks
// that share this one's place along each dimension that is not involved.
func (r *rankReader) groupOf(n *node) (string, error) {
	if n.group != "" || !slices.Contains(n.involved, 0) {
		return n.group, nil
	}
	if r.Dimensions == nil {
		return "", errors.New("its involved_dim leaves ranks out, and a trace does not say which: give npus_count of ASTRA-sim's network file, as in --set dimensions=8x4")
	}
	group, rest := "", int(r.rank)
	for i, length := range r.Dimensions {
		if i < len(n.involved) && n.involved[i] == 0 && length > 1 {
			group += fmt.Sprintf("dimension %d at %d;", i, rest%length)
		}
		rest /= length
	}
	return group, nil
}

func (r *rankReader) compute(n *node, onHost bool) workload.Op {
	s := stream{false, n.numbers["stream"]}
	if onHost {
		s = stream{true, n.numbers["tid"]}
	}
	if r.cpus[s] == 0 {
		r.cpus[s] = uint16(min(len(r.cpus)+1, math.MaxUint16))
	}
	nanoseconds := float64(n.micros) * 1e3
	if n.micros == 0 {
		nanoseconds = float64(n.numbers["num_ops"]) / r.FLOPS * 1e9
	}
	// The builder refuses what is too long, if it still fits in a Duration.
	return workload.Op{Kind: workload.Compute, Rank: r.rank, CPU: r.cpus[s], Duration: time.Duration(min(nanoseconds, float64(2*workload.MaxDuration)))}
}
