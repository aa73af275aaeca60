package export

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// Dot draws a host as one node, and parallel cables of one rate as one edge.
func Dot(f *plan.Fabric, w *bufio.Writer) {
	id := func(i int) string { return `"` + dotEscapes.Replace(cmp.Or(f.Nodes[i].Host, f.Nodes[i].Name)) + `"` }
	shapes := map[plan.Kind]string{plan.Adapter: "ellipse", plan.Switch: "box", plan.Router: "diamond"}
	fmt.Fprintln(w, "graph fabric {")
	drawn := make(map[string]bool)
	for i := range f.Nodes {
		if !drawn[id(i)] {
			drawn[id(i)] = true
			fmt.Fprintf(w, "  %s [shape=%s];\n", id(i), shapes[f.Nodes[i].Kind])
		}
	}
	type edge struct {
		upper, lower string
		rate         ib.Rate
	}
	var edges []edge
	counts, tiers := make(map[edge]int), f.Tiers()
	for _, l := range f.Links {
		a, b := min(l.A.Node, l.B.Node), max(l.A.Node, l.B.Node)
		if tiers[a] < tiers[b] {
			a, b = b, a
		}
		e := edge{id(a), id(b), l.Rate}
		if counts[e]++; counts[e] == 1 {
			edges = append(edges, e)
		}
	}
	for _, e := range edges {
		label := e.rate.String()
		if counts[e] > 1 {
			label = fmt.Sprintf("%d × %s", counts[e], label)
		}
		fmt.Fprintf(w, "  %s -- %s [label=%q];\n", e.upper, e.lower, label)
	}
	fmt.Fprintln(w, "}")
}
