package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
)

// Diagnose is for an execution whose machine has nothing more to do. Unless it has finished,
// it returns an error that names the cycle, or the operation that has no partner.
func (e *Execution) Diagnose() error {
	if err := e.Err(); err != nil {
		return err
	}
	if e.Finished() {
		return e.unreceived()
	}
	s := e.surveyStall()
	// A missing partner stops other operations too, so it is the better explanation.
	for _, id := range slices.Sorted(maps.Keys(s.running)) {
		if _, err := s.waitsFor(id); err != nil {
			return err
		}
	}
	var chain []ID
	seen := make(map[ID]int)
	for id := s.first; ; {
		if at, again := seen[id]; again {
			return s.cycle(chain[at:])
		}
		seen[id], chain = len(chain), append(chain, id)
		id, _ = s.waitsFor(id) // errors were looked for above
	}
}

// A stall is what an execution that cannot go on waits for.
type stall struct {
	*Execution
	// running have started and not ended. First is the first operation that has not ended.
	running map[ID]*task
	first   ID
	// blocker has, for an operation that has not started, one that it requires and still waits for.
	blocker []ID
	// These have the first operation that has not started, of those that a running one could meet.
	sends, receives map[address]ID
	collectives     map[meetingKey]ID
}

type address struct {
	to int32
	envelope
}

func (e *Execution) surveyStall() *stall {
	s := &stall{
		Execution: e, running: make(map[ID]*task), blocker: make([]ID, e.graph.Len()),
		sends: make(map[address]ID), receives: make(map[address]ID), collectives: make(map[meetingKey]ID),
	}
	s.findRunning()
	for i := e.graph.Len() - 1; i >= 0; i-- {
		id, n := ID(i), e.graph.node(ID(i))
		started := e.hasStarted(id)
		if started && s.running[id] == nil {
			continue
		}
		s.first = id
		for edge := range e.graph.edgesFrom(&n) {
			if !started || !edge.onStart {
				s.blocker[edge.to] = id
			}
		}
		switch {
		case started:
		case n.Kind == Send:
			for _, taker := range takers(&n.Op) {
				s.sends[address{n.Peer, taker}] = id
			}
		case n.Kind == Receive:
			s.receives[address{n.Rank, envelope{n.Peer, n.Tag}}] = id
		case n.Kind == Collective:
			s.collectives[meetingKey{n.Group, n.sequence}] = id
		}
	}
	return s
}

func (s *stall) findRunning() {
	for i := range s.ranks {
		for _, queues := range []queues{s.ranks[i].posted, s.ranks[i].unexpected} {
			for t := range queues.all {
				if t.Kind == Receive || s.needsReceive(t) {
					s.running[t.id] = t
				}
			}
		}
	}
	for _, m := range s.meetings {
		for _, t := range m.tasks {
			s.running[t.id] = t
		}
	}
}

// waitsFor returns an operation that must go on before another can, or an error if there is none.
func (s *stall) waitsFor(id ID) (ID, error) {
	t := s.running[id]
	switch {
	case t == nil:
		return s.blocker[id], nil
	case t.Kind == Receive:
		if send, ok := s.sends[address{t.Rank, envelope{t.Peer, t.Tag}}]; ok {
			return send, nil
		}
		return 0, s.graph.blame(id, "is an unmatched receive: no send is left for it%s", s.nearMiss(t))
	case t.Kind == Send:
		for _, taker := range takers(&t.Op) {
			if receive, ok := s.receives[address{t.Peer, taker}]; ok {
				return receive, nil
			}
		}
		return 0, s.graph.unmatchedSend(id)
	}
	key := meetingKey{t.Group, t.sequence}
	if other, ok := s.collectives[key]; ok {
		return other, nil
	}
	ranks := s.graph.Groups[t.Group].Ranks
	absent := slices.IndexFunc(ranks, func(rank int) bool {
		return !slices.ContainsFunc(s.meetings[key].tasks, func(t *task) bool { return int(t.Rank) == rank })
	})
	return 0, s.graph.blame(id, "is collective %d of its group, but rank %d has only %d", t.sequence+1, ranks[absent], t.sequence)
}

// nearMiss names a message that came to a receive's rank and was not taken, which is often the one that was meant.
func (s *stall) nearMiss(receive *task) string {
	if send := s.ranks[receive.Rank].unexpected.first(); send != nil {
		return ". Nothing received " + s.graph.cite(send.id)
	}
	return ""
}

// first returns the task that is first in the graph, or nil.
func (q queues) first() (first *task) {
	for t := range q.all {
		if first == nil || t.id < first.id {
			first = t
		}
	}
	return first
}

// unreceived returns an error if a message has arrived that nothing received.
func (e *Execution) unreceived() error {
	for i := range e.ranks {
		if send := e.ranks[i].unexpected.first(); send != nil {
			return e.graph.unmatchedSend(send.id)
		}
	}
	return nil
}

func (g *Graph) unmatchedSend(id ID) error {
	return g.blame(id, "is an unmatched send: no receive is left for it")
}

func (s *stall) cycle(ids []ID) error {
	const mostNamed = 8
	var text strings.Builder
	for _, id := range ids[1:min(len(ids), mostNamed)] {
		fmt.Fprintf(&text, "%s, which waits for ", s.graph.cite(id))
	}
	if len(ids) > mostNamed {
		fmt.Fprintf(&text, "%d more, of which the last waits for ", len(ids)-mostNamed)
	}
	if len(ids) == 1 {
		text.WriteString("itself")
	} else {
		text.WriteString("the first")
	}
	if slices.ContainsFunc(ids, func(id ID) bool { return s.running[id] != nil && s.running[id].Kind == Send }) {
		fmt.Fprintf(&text, ". As in MPI, a send of more than %d bytes waits for its receive; eager-limit sets that size", s.EagerLimit)
	}
	return s.graph.blame(ids[0], "is in a cycle: it waits for %s", &text)
}

// cite names an operation in a message about another.
func (g *Graph) cite(id ID) string {
	n := g.node(id)
	text := fmt.Sprintf("rank %d's %s", n.Rank, g.Describe(id))
	if n.Line != 0 {
		text += fmt.Sprintf(" on line %d", n.Line)
	}
	return text
}

// blame returns an error that begins with an operation's place and name.
func (g *Graph) blame(id ID, format string, args ...any) error {
	n := g.node(id)
	return g.errorf(int(n.Rank), int(n.Line), "rank %d's %s %s", n.Rank, g.Describe(id), fmt.Sprintf(format, args...))
}

func (g *Graph) errorf(rank, line int, format string, args ...any) error {
	if len(g.Files) == 0 {
		return fmt.Errorf(format, args...)
	}
	return textfile.Errorf(g.Files[min(rank, len(g.Files)-1)], line, format, args...)
}
