package record

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
)

// Version is that of the format: GOAL, after some comments.
const Version = 1

// The comments. VersionLine comes first, and ends with the version. Each rank has a line that begins as RankLine.
const (
	VersionLine = "// softib recording, version "
	PartialLine = "// partial"
	RankLine    = "// rank %d on %q"
)

// ErrEmpty says that there was nothing to record.
var ErrEmpty = errors.New("no RDMA message went from one program to another")

// A Summary describes a recording that has been stopped.
type Summary struct {
	Ranks    int
	Messages int64
	Warnings []string
}

// Summary returns an error if there is no recording to write.
func (r *Recorder) Summary() (Summary, error) {
	s := Summary{Ranks: len(r.ranks), Messages: r.arrived, Warnings: r.notes}
	if err := cmp.Or(r.err, r.spool.err); err != nil {
		return s, err
	}
	if r.arrived == 0 {
		return s, ErrEmpty
	}
	if lost := r.posted - r.arrived; lost > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the recording leaves out %d of %d messages, which were lost or went to no program", lost, r.posted))
	}
	return s, nil
}

// Write writes a recording that has been stopped. Partial marks it as that of a run that did not end well.
func (r *Recorder) Write(to io.Writer, partial, compress bool) error {
	if compress {
		zipped, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
		return cmp.Or(r.Write(zipped, partial, false), zipped.Close())
	}
	ranks := slices.Clone(r.ranks)
	slices.SortStableFunc(ranks, func(a, b *rank) int {
		return cmp.Or(cmp.Compare(uint(a.MPIRank), uint(b.MPIRank)), hostlist.Compare(a.Host, b.Host)) // -1 comes last
	})
	w := bufio.NewWriterSize(to, chunkLen)
	fmt.Fprintf(w, "%s%d\n", VersionLine, Version)
	if partial {
		fmt.Fprintln(w, PartialLine)
	}
	numbers := make([]int, len(ranks))
	for number, rank := range ranks {
		numbers[rank.index] = number
		fmt.Fprintf(w, RankLine+": %q\n", number, rank.Host, rank.Name)
	}
	fmt.Fprintf(w, "num_ranks %d\n", len(ranks))
	for number, rank := range ranks {
		fmt.Fprintf(w, "\nrank %d {\n", number)
		r.writeOperations(w, rank, numbers)
		fmt.Fprintln(w, "}")
	}
	return cmp.Or(r.spool.err, w.Flush())
}

// writeOperations puts the program on cpu 0, and the adapter's work on cpu 1.
func (r *Recorder) writeOperations(w io.Writer, rank *rank, numbers []int) {
	var l label
	for op := range r.spool.all(&rank.ops) {
		if op.kind != requirement {
			l++
		}
		switch op.kind {
		case compute:
			fmt.Fprintf(w, "l%d: calc %d\n", l, op.amount)
		case send:
			fmt.Fprintf(w, "l%d: send %db to %d tag %d nic %d\n", l, op.amount, numbers[op.peer], op.tag, op.nic)
		case response:
			fmt.Fprintf(w, "l%d: send %db to %d tag %d cpu 1 nic %d\n", l, op.amount, numbers[op.peer], op.tag, op.nic)
		case receive:
			fmt.Fprintf(w, "l%d: recv %db from %d tag %d cpu 1\n", l, op.amount, numbers[op.peer], op.tag)
		case requirement:
			fmt.Fprintf(w, "l%d requires l%d\n", l, op.amount)
		}
	}
}

// Close frees the temporary file.
func (r *Recorder) Close() {
	if r.spool.file != nil {
		r.spool.file.Close()
	}
}
