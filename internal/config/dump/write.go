package dump

import (
	"bufio"
	"fmt"
	"strings"
	"unicode"

	"github.com/softib/softib/internal/config/plan"
)

// netWords are the words that ibnetdiscover has for each kind of node.
var netWords = map[plan.Kind]struct{ id, key, heading string }{
	plan.Switch:  {"S", "switchguid", "Switch"},
	plan.Adapter: {"H", "caguid", "Ca"},
	plan.Router:  {"R", "rtguid", "Rt"},
}

// Write writes a fabric as ibnetdiscover would show it.
func Write(f *plan.Fabric, w *bufio.Writer) {
	x := plan.NewIndex(f)
	fmt.Fprint(w, "#\n# Topology file: written by softib\n#\n")
	for _, kind := range []plan.Kind{plan.Switch, plan.Adapter, plan.Router} {
		for i := range f.Nodes {
			n := &f.Nodes[i]
			if n.Kind != kind {
				continue
			}
			writeHeading(w, n)
			for port := 1; port <= n.Ports; port++ {
				if l, cabled := x.LinkAt(plan.Endpoint{Node: i, Port: port}); cabled {
					writePortLine(f, w, plan.Endpoint{Node: i, Port: port}, &f.Links[l])
				}
			}
		}
	}
}

func netID(n *plan.Node) string {
	return fmt.Sprintf(`"%s-%016x"`, netWords[n.Kind].id, uint64(n.GUID))
}

func writeHeading(w *bufio.Writer, n *plan.Node) {
	words := netWords[n.Kind]
	fmt.Fprintf(w, "\nvendid=%#x\ndevid=%#x\nsysimgguid=%#x\n%s=%#x", n.VendorID, n.DeviceID, uint64(n.SystemGUID), words.key, uint64(n.GUID))
	if n.Kind == plan.Switch {
		fmt.Fprintf(w, "(%x)", uint64(n.PortGUID(0)))
	}
	fmt.Fprintf(w, "\n%s\t%d %s\t\t# \"%s\"", words.heading, n.Ports, netID(n), printable(n.Description))
	if n.Kind == plan.Switch {
		port0 := "base"
		if n.EnhancedPort0 {
			port0 = "enhanced"
		}
		fmt.Fprintf(w, " %s port 0 lid %d lmc %d", port0, plan.RecordedLID(n, 0), n.LMC)
	}
	fmt.Fprintln(w)
}

func writePortLine(f *plan.Fabric, w *bufio.Writer, e plan.Endpoint, l *plan.Link) {
	peer := l.Other(e)
	near, far := &f.Nodes[e.Node], &f.Nodes[peer.Node]
	port := func(n *plan.Node, port int) string {
		if n.Kind == plan.Switch {
			return fmt.Sprintf("[%d]", port)
		}
		return fmt.Sprintf("[%d](%x) ", port, uint64(n.PortGUID(port)))
	}
	fmt.Fprintf(w, "%s\t%s%s\t\t# ", port(near, e.Port), netID(far), port(far, peer.Port))
	if near.Kind != plan.Switch {
		fmt.Fprintf(w, "lid %d lmc %d ", plan.RecordedLID(near, e.Port), near.LMC)
	}
	fmt.Fprintf(w, "\"%s\" lid %d %v\n", printable(far.Description), plan.RecordedLID(far, peer.Port), l.Rate)
}

// printable replaces what would end a line or control a terminal, as ibnetdiscover does.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, s)
}
