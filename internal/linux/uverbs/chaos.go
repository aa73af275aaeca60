//go:build linux

package uverbs

import (
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/node/adapter"
)

// Some stock programs count on luck that hardware nearly always gives them. Chaos spares them those tricks.

// neverResend lists those that use UD or UC, and wait for ever after a lost message. So do perftest's.
var neverResend = []string{"ibv_ud_pingpong", "ibv_uc_pingpong", "udaddy", "mckey", "qperf", "fi_pingpong"}

// isPerftest recognises ib_send_lat and its like. With -e they take each event for a completion, and
// expect that of a send before that of its answer.
func isPerftest(name string) bool {
	return strings.HasPrefix(name, "ib_") && (strings.HasSuffix(name, "_lat") || strings.HasSuffix(name, "_bw"))
}

func (q *QP) enableChaos(cmd *Command) {
	if q.context.Adapter.Env.Chaos != nil {
		name := cmd.Process.Name()
		q.EnableChaos(adapter.Spared{
			Lossless: isPerftest(name) || slices.Contains(neverResend, name), PromptResponses: isPerftest(name) && q.SendCQ.HasChannel(),
		})
	}
}

func (cq *CQ) enableChaos(cmd *Command) {
	if cq.context.Adapter.Env.Chaos != nil && !isPerftest(cmd.Process.Name()) {
		cq.EnableChaos()
	}
}
