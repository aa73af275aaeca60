package hang

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/finding"
)

// A For is what a thread waits for.
type For string

// The kinds of wait.
const (
	ForCompletionEvent For = "completion-event" // asleep on a completion channel
	ForCompletion      For = "completion"       // spinning on a CQ
	ForAcknowledgement For = "acknowledgement"  // in a call that destroys an object
	ForCMEvent         For = "cm-event"
	ForAsyncEvent      For = "async-event"
	ForOther           For = "other" // not for anything of RDMA's, as far as can be seen
)

// destroyers are the functions that wait until an object's events have been acknowledged, with the verb that a program calls.
var destroyers = map[string]struct{ verb, acknowledge string }{
	"ibv_cmd_destroy_cq":   {"ibv_destroy_cq", "ibv_ack_cq_events (or ibv_ack_async_event, for IBV_EVENT_CQ_ERR)"},
	"ibv_cmd_destroy_qp":   {"ibv_destroy_qp", "ibv_ack_async_event"},
	"ibv_cmd_destroy_srq":  {"ibv_destroy_srq", "ibv_ack_async_event"},
	"rdma_destroy_id":      {"rdma_destroy_id", "rdma_ack_cm_event"},
	"rdma_migrate_id":      {"rdma_migrate_id", "rdma_ack_cm_event"},
	"rdma_leave_multicast": {"rdma_leave_multicast", "rdma_ack_cm_event"},
}

// pollers are parts of the names of functions and libraries that poll a CQ.
var pollers = []string{"poll_cq", "ibv_start_poll", "librxe-", "libmlx5", "libuct_ib", "ucp_worker_progress", "fi_cq_read"}

// IsPolling reports whether a stack is that of a thread which polls a CQ.
func IsPolling(frames []finding.Frame) bool {
	return slices.ContainsFunc(frames, func(f finding.Frame) bool {
		return slices.ContainsFunc(pollers, func(name string) bool {
			return strings.Contains(f.Function, name) || strings.HasPrefix(path.Base(f.Module), name)
		})
	})
}

// waitOf returns what a thread waits for, or nil if that is nothing of RDMA's.
func (d *diagnosis) waitOf(p *Process, t *Thread) *Wait {
	w := &Wait{Process: p, Thread: t}
	switch t.Doing {
	case Running:
		if !IsPolling(t.Frames) {
			return nil
		}
		w.For, w.Doing = ForCompletion, "polls for a completion"
		d.explainPolling(w)
	case Locked:
		i := slices.IndexFunc(t.Frames, func(f finding.Frame) bool { return destroyers[f.Function].verb != "" })
		if i < 0 || !slices.ContainsFunc(t.Frames[:i], func(f finding.Frame) bool { return strings.Contains(f.Function, "pthread_cond_wait") }) {
			return nil
		}
		destroyer := destroyers[t.Frames[i].Function]
		w.For, w.Doing = ForAcknowledgement, "is stuck in "+destroyer.verb
		w.add(cause{kind: finding.EventsUnacknowledged}, "it has read events of that object which are unacknowledged: pass each to %s first", destroyer.acknowledge)
	case Reading:
		if t.Writing && !slices.ContainsFunc(t.Frames, func(f finding.Frame) bool { return f.Function == "rdma_get_cm_event" }) {
			return nil
		}
		for _, file := range t.Files {
			d.explainFile(w, file)
		}
		if w.For == "" {
			return nil
		}
	default:
		return nil
	}
	return w
}

// explainFile adds to w what could make a file readable.
func (d *diagnosis) explainFile(w *Wait, file File) {
	switch p := w.Process; {
	case slices.ContainsFunc(p.CQs, func(cq CQ) bool { return cq.Channel == file }):
		w.For, w.Doing = ForCompletionEvent, "is asleep until a completion event"
		d.explainChannel(w, file)
	case slices.Contains(p.CMFiles, file):
		w.For, w.Doing = cmp.Or(w.For, ForCMEvent), cmp.Or(w.Doing, "is asleep until an rdma_cm event")
		d.explainCM(w, file)
	case slices.Contains(p.AsyncFiles, file) && len(w.Thread.Files) == 1:
		w.For, w.Doing, w.open = ForAsyncEvent, "is asleep until an asynchronous event", true
	default:
		w.open = true
	}
}

// otherWait describes the first thread of a process that is not seen to wait for a CQ. It may yet poll one now and then.
func (d *diagnosis) otherWait(p *Process) *Wait {
	t := &p.Threads[0]
	w := &Wait{Process: p, Thread: t, For: ForOther, open: true}
	switch t.Doing {
	case Running:
		w.Doing = "is running, and gets no completion"
	case Stopped:
		w.Doing = "is stopped"
	default:
		w.Doing = "is asleep, outside the verbs"
	}
	d.explainPolling(w)
	if t.Doing != Running && t.Doing != Napping {
		w.causes = slices.DeleteFunc(w.causes, func(c cause) bool { return !c.fault })
	}
	return w
}
