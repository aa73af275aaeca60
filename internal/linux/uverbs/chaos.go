//go:build linux

package uverbs

import (
	"slices"
	"strings"
)

// Some stock programs count on luck that hardware nearly always gives them. Chaos spares them that one trick.

// neverResend lists those that use UD or UC, and wait for ever after a lost message. So do perftest's.
var neverResend = []string{"ibv_ud_pingpong", "ibv_uc_pingpong", "udaddy", "mckey", "qperf", "fi_pingpong"}

// isPerftest recognises ib_send_lat and its like. With -e they also take each event for a completion.
func isPerftest(name string) bool {
	return strings.HasPrefix(name, "ib_") && (strings.HasSuffix(name, "_lat") || strings.HasSuffix(name, "_bw"))
}

func (q *QP) enableChaos(cmd *Command) {
	if q.context.Adapter.Env.Chaos != nil {
		name := cmd.Process.Name()
		q.EnableChaos(isPerftest(name) || slices.Contains(neverResend, name))
	}
}

func (cq *CQ) enableChaos(cmd *Command) {
	if cq.context.Adapter.Env.Chaos != nil && !isPerftest(cmd.Process.Name()) {
		cq.EnableChaos()
	}
}
