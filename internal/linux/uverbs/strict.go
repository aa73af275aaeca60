//go:build linux

package uverbs

import (
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/linux/supervisor"
)

// A strict fabric puts a checker between each ring and the adapter:
//
//	strict_send.go        a QP's send requests; strict_hold.go delays some, and strict_buffers.go watches their memory
//	strict_receive.go     the receive requests of a QP or an SRQ
//	strict_cq.go          completions, and which of them the program has polled
//	strict_calls.go       the verbs that make no system call
//	strict_races.go       requests that touch the same memory with no order between them
//	strict_connection.go  settings on which the two ends of a connection disagree
//	strict_limits.go      a ConnectX's limits, for the generic adapter
//	strict_exit.go        what is left when the device is closed
//
// Each counts by the sizes that the program asked for, because hardware may grant no more, and
// reports a kind of mistake once for its queue. The checkers are nil in any other fabric.

// strictContext is the part of a Context that only a strict fabric uses.
type strictContext struct {
	// closedAt is where the process that opened the device closed it, if it has.
	closedAt *finding.Stack
	// posts counts the doorbells from each place in the program.
	posts map[*finding.Stack]int
	// holding has the QPs whose requests are held back.
	holding map[*strictQP]bool
}

// IsStrict reports whether the fabric looks for programs' mistakes.
func (c *Context) IsStrict() bool { return c.Adapter.Env.Strict }

// callerOf returns the stack of a thread that is in a call, in a strict fabric. It is called without the lock.
func (c *Context) callerOf(call *supervisor.Call) *finding.Stack {
	if !c.IsStrict() {
		return nil
	}
	return call.Stack()
}

// reported holds the kinds of finding that a queue has had.
type reported map[*finding.Kind]bool

// first reports whether this is the first finding of its kind.
func (r *reported) first(kind *finding.Kind) bool {
	if (*r)[kind] {
		return false
	}
	if *r == nil {
		*r = reported{}
	}
	(*r)[kind] = true
	return true
}
