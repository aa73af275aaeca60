package goal

import (
	"bufio"
	"context"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/softib/softib/internal/sim/workload"
)

// Load reads a file.
func Load(ctx context.Context, path string) (g *workload.Graph, err error) {
	err = workload.ReadFile(path, func(in *bufio.Reader) error {
		g, err = Read(ctx, path, in)
		return err
	})
	return g, err
}

// Read reads a schedule. The name is for errors.
func Read(ctx context.Context, name string, in io.Reader) (*workload.Graph, error) {
	p := &parser{lexer: newLexer(name, in)}
	if !p.take("num_ranks") {
		p.failf(`this is not a GOAL schedule, which starts with "num_ranks N"; a Chakra trace is a folder of NAME.RANK.et files`)
	}
	ranks := int(p.number("the number of ranks", 1, workload.MaxRanks))
	recorded := p.recording(ranks)
	if p.err != nil {
		return nil, p.err
	}
	var err error
	if p.builder, err = workload.NewBuilder(ctx, recorded.protocol, ranks, name); err != nil {
		return nil, err
	}
	blocks := make(map[int32]int)
	for p.word != "" {
		p.expect("rank")
		line := p.line
		p.rank = int32(p.number("the rank", 0, int64(ranks-1)))
		if earlier := blocks[p.rank]; earlier != 0 {
			p.failAt(line, "rank %d has a block already, on line %d", p.rank, earlier)
		}
		blocks[p.rank] = line
		p.block()
	}
	if p.err != nil {
		return nil, p.err
	}
	// A file that was cut short between two blocks must not pass for a smaller job.
	for rank := range int32(ranks) {
		if blocks[rank] == 0 {
			p.failAt(0, `num_ranks is %d, but rank %d has no block: write "rank %[2]d {}" if it does nothing`, ranks, rank)
			return nil, p.err
		}
	}
	g, err := p.builder.Graph()
	if err == nil {
		g.Hosts, g.Partial = recorded.hosts, recorded.partial
	}
	return g, err
}

type parser struct {
	*lexer
	builder *workload.Builder
	// These are of the block being read.
	rank   int32
	labels *workload.Labels
}

func (p *parser) block() {
	opened := p.line
	p.expect("{")
	p.labels = p.builder.NewLabels()
	for !p.take("}") {
		if p.word == "" || p.word == "rank" {
			p.failAt(opened, `the block of rank %d has no closing "}"`, p.rank)
			return
		}
		p.statement()
	}
	if d, label, found := p.labels.Undefined(); found {
		p.failAt(d.Line, "rank %d has no operation with the label %s", p.rank, labelText(label))
	}
}

func (p *parser) statement() {
	if p.word == "send" || p.word == "recv" || p.word == "calc" {
		p.operation("")
		return
	}
	line := p.line
	name := p.name()
	switch onStart := p.word == "irequires"; {
	case p.take(":"):
		if id := p.operation(name); p.err == nil && !p.labels.Define(labelOf(name), id) {
			p.failAt(line, "rank %d has two operations with the label %s", p.rank, name)
		}
	case p.take("requires") || p.take("irequires"):
		p.labels.Require(workload.Dependency{Op: labelOf(name), Before: labelOf(p.name()), OnStart: onStart, Line: line})
	default:
		p.failAt(line, `%q is not an operation: want send, recv or calc, or a label and then ":", requires or irequires`, name)
	}
}

func (p *parser) operation(name string) workload.ID {
	line := p.line
	op := workload.Op{Rank: p.rank, Line: uint32(line)}
	switch {
	case p.take("calc"):
		op.Kind, op.Duration = workload.Compute, time.Duration(p.number("a time in nanoseconds", 0, int64(workload.MaxDuration)))
	case p.take("send"):
		op.Kind, op.Size = workload.Send, p.size()
		p.expect("to")
		op.Peer = int32(p.number("a rank", 0, math.MaxInt32))
	case p.take("recv"):
		op.Kind, op.Size = workload.Receive, p.size()
		p.expect("from")
		op.Peer = int32(p.number("a rank", workload.Any, math.MaxInt32))
	default:
		p.unexpected("send, recv or calc")
	}
	p.options(&op)
	if p.err != nil {
		return 0
	}
	id, err := p.builder.Add(name, op)
	if err != nil {
		p.failAt(line, "%v", err)
	}
	return id
}

// options reads what may follow an operation on its line.
func (p *parser) options(op *workload.Op) {
	for p.line == int(op.Line) {
		switch {
		case op.Kind != workload.Compute && p.take("tag"):
			op.Tag = p.number("a tag", workload.Any, math.MaxInt64)
		case p.take("cpu"):
			op.CPU = uint16(p.number("a cpu", 0, math.MaxUint16))
		case p.take("nic"):
			op.NIC = uint16(p.number("a nic", 0, math.MaxUint16))
		default:
			return
		}
	}
}

// size reads bytes, as in "64b" or "64 b".
func (p *parser) size() int64 {
	digits, hasUnit := strings.CutSuffix(p.word, "b")
	if hasUnit && isNumber(digits) {
		p.word = digits
	}
	size := p.number("a size in bytes, such as 1024b,", 0, workload.MaxSize)
	if !hasUnit {
		p.expect("b")
	}
	return size
}

// labelOf splits the number off a name. Leading zeros stay with the letters, since l01 is not l1.
func labelOf(name string) workload.Label {
	const mostDigits = 18
	at := max(len(strings.TrimRight(name, "0123456789")), len(name)-mostDigits)
	for at < len(name) && name[at] == '0' {
		at++
	}
	number, _ := strconv.ParseUint(name[at:], 10, 64) // 0 if there is none
	return workload.Label{Prefix: name[:at], Number: number}
}

func labelText(l workload.Label) string {
	if l.Number == 0 {
		return l.Prefix
	}
	return l.Prefix + strconv.FormatUint(l.Number, 10)
}
