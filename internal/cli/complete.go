package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
)

// complete offers the shell the running fabric's names, where the next operand is a host or a node.
func (s synopsis) complete(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(s.operands) == 0 || len(args) >= len(s.operands) && !s.repeats {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	operand := strings.TrimPrefix(s.operands[min(len(args), len(s.operands)-1)], "[")
	isA := func(kinds ...string) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(operand, kind) })
	}
	switch {
	case isA("HOST"):
		return hostNames(cmd), cobra.ShellCompDirectiveNoFileComp
	case isA("NODE", "SWITCH", "MEMBER", "FROM", "TO"):
		return nodeNames(cmd), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}

func hostNames(cmd *cobra.Command) (names []string) {
	hosts, _ := call(cmd, inspect.ListHosts, api.None{}) // with no fabric there is nothing to offer
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	return names
}

// nodeNames returns the switches and the hosts that have a cable.
func nodeNames(cmd *cobra.Command) (names []string) {
	links, _ := call(cmd, ops.ListLinks, lookup.Selection{}) // as above
	for _, l := range links {
		for _, end := range []string{l.A, l.B} {
			node, _, _ := strings.Cut(end, ":")
			host, _, _ := strings.Cut(node, "/")
			names = append(names, host)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
