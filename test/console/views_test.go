//go:build linux

package console

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/chromedp/chromedp/kb"

	"github.com/softib/softib/test/browser"
	"github.com/softib/softib/test/harness"
)

// These cases of TestOperator concern what the console shows: that it is true, and that it can be found.

func (o operator) losesTheFabric() {
	o.See("header", "All links up")
	o.fabric.Daemon.Signal(syscall.SIGSTOP)
	defer o.fabric.Daemon.Signal(syscall.SIGCONT)
	o.See("#silence", "The fabric does not answer", `as it was at \d`)
	o.See("header", "No answer")
	o.seeNo("body", "All links up|Every link is active")
	o.Shoot("hung")
	o.fabric.Daemon.Signal(syscall.SIGCONT)
	o.See("header", "All links up")

	o.softib("down")
	o.See("#silence", "The console does not answer")
	o.seeNo("body", "All links up|Every link is active")
}

func (o operator) cutsABusyCable() {
	const chart = `document.querySelector(".chart")?.ariaLabel`
	o.Visit("#/map?port=node1/softib0:1")
	server, client := o.fabric.StartPair("node2", "node1", "ib_write_bw", "-F", "--run_infinitely", "-u", "20")
	o.Until(`/Sends \d.* [MG]b/.test(%s)`, chart)
	o.Press("Cut cable")
	o.See("aside", "Down: pulled")

	// The command line shows no rate either, even before the next poll.
	var top struct {
		Ports []struct {
			Node, Peer string
			Sent       float64 `json:"xmit_gbps"`
			Received   float64 `json:"rcv_gbps"`
		}
	}
	o.fabric.Softib("top", "--json").JSON(&top)
	client.Kill()
	server.Kill()
	for _, p := range top.Ports {
		if strings.Contains(p.Node+p.Peer, "node1/") && p.Sent+p.Received > 0 {
			o.t.Errorf("top has %+v", p)
		}
	}
	o.Until(`%s === "Sends unknown, Receives unknown"`, chart)
	o.Shoot("cut")
	o.Visit("#/map?port=leaf1:1")
	o.Until(`%s === "Sends 0, Receives 0"`, chart)
}

func (o operator) turnsPowerOff() {
	o.Visit("#/map?node=spine2")
	o.See("aside", `State\s+On`, `fan1\s+9000 rpm`)
	o.Press("Power off")
	o.See("aside", `State\s+No power`, "fans and supplies are unknown")
	o.Shoot("off")
	o.Press("Power on")
	o.See("aside", `State\s+On`, `fan1\s+9000 rpm`)

	// With its cable pulled, a host's power changes no link.
	o.softib("link", "down", "node4")
	o.Visit("#/map?node=node4")
	o.See("aside", "Down: pulled")
	o.softib("node", "down", "node4")
	o.See("aside", `State\s+No power`)
}

func (o operator) watchesAHostGo() {
	const gone = "not in the fabric"
	o.Visit("#/map?node=node2")
	o.See("aside", "Remove host")
	o.softib("host", "remove", "node2")
	o.See("aside", gone)
	o.seeNo("aside", "Power off|Trace|Queue pairs")

	o.Visit("#/map?port=node4/softib0:1")
	o.See("aside", "Cut cable")
	o.softib("host", "remove", "node4")
	o.See("aside", gone)

	o.Visit("#/map?from=node1&to=node3")
	o.Until(inked+" > 500", "route")
	o.softib("host", "remove", "node3")
	o.See("aside", "node3 has been removed")
	o.seeNo("aside", "LID")
	o.Until(inked+" === 0", "route")

	o.Visit("#/map?node=extra")
	o.See("aside", gone)
	o.softib("host", "add", "extra", "leaf1")
	o.See("aside", "Remove host")
}

func (o operator) picksAParallelCable() {
	// The line between two switches of one tier is an arch.
	top := browser.Eval[browser.Point](o.Page, `(async () => {
		const [{arrange}, {bulge, gutter}] = await Promise.all([import("./layout.js"), import("./paint.js")]);
		const box = document.querySelector("canvas").getBoundingClientRect(), width = box.width - gutter - 12;
		const {a, b} = arrange("Nothing", width, box.height).edges.find(edge => edge.cables.length === 2);
		return {X: box.x + gutter + (a.x + b.x) / 2 * width, Y: box.y + a.y - bulge(a.y, (b.x - a.x) * width)};
	})()`)
	o.click(top, 1)
	o.See("aside", "2 cables", `leaf1:3\s+leaf2:3`, `leaf1:4\s+leaf2:4`)
	o.Press("leaf1:4")
	o.Press("Cut cable")
	o.Press("one of 2 cables")
	o.See("aside", `leaf2:3\s+4xQDR`, `leaf2:4\s+Down`)
	o.Shoot("parallel")
}

func (o operator) tracesFromTwoAdapters() {
	o.Submit("Trace", "from", "dual", "to", "node3")
	o.See("aside", "dual has 2 ports. This route is from softib0:1", "3 cables")
	o.Shoot("adapters")
	o.Press("from dual/softib1:1")
	o.See(".hops", `^dual/softib1[^]*leaf2[^]*node3`)
	o.See("aside", "2 cables", "This route is from softib1:1")
	o.Press("Trace the way back")
	o.See(".hops", `^node3[^]*dual/softib1`)
	o.Press("to dual/softib0:1")
	o.See(".hops", `^node3[^]*leaf1[^]*dual/softib0`)

	harness.Contains(o.t, o.fabric.Softib("trace", "node3", "dual").Run().Stderr, "dual has 2 ports", "route of dual/softib0:1", "dual/softib1:1")
}

func (o operator) searches() {
	guid := func(host, file string) string { // as 0002:c903:0000:1234, or a GID that ends so
		return strings.TrimSpace(o.fabric.On(host, "cat", "/sys/class/infiniband/softib0/"+file).Output())
	}
	node, gid := guid("node2", "node_guid"), guid("node3", "ports/1/gids/0")
	nodeDigits, portDigits := strings.ReplaceAll(node, ":", ""), strings.ReplaceAll(gid, ":", "")[16:]
	for _, c := range [][2]string{
		{"leaf1:3", "leaf1:3"},
		{" LEAF2[4] ", "leaf2:4"},
		{"node4:1", "node4:1"},
		{node, "node2"},
		{"0x" + portDigits, "node3:1"},
		{fmt.Sprintf(`"H-%s"`, nodeDigits), "node2"},
		{"(" + strings.TrimLeft(portDigits, "0") + ")", "node3:1"},
		{"caguid=0x" + strings.TrimLeft(nodeDigits, "0"), "node2"},
		{gid, "node3:1"},
		{fmt.Sprintf(`"H-%s"[1]`, nodeDigits), "node2:1"},
	} {
		o.Focus("#search")
		o.Type(c[0] + kb.Enter)
		o.See("aside h1", "^"+c[1]+"$")
	}
	o.Type("leaf1:99")
	o.See("#matches", "Nothing matches")
}

// showLoad has the page take the given ports as the only busy ones, so that the colours do not depend on the machine's speed.
func (o operator) showLoad(ports string) {
	browser.Eval[bool](o.Page, `(() => {
		const real = window.realFetch ??= fetch;
		const ports = Object.entries(%s).map(([name, gbps]) => ({node: name.split(":")[0], port: +name.split(":")[1], xmit_gbps: gbps, utilisation: gbps / 32}));
		window.fetch = async (url, options) => url === "v1/map/activity" ? Response.json({...await (await real(url, options)).json(), ports}) : real(url, options);
		return true;
	})()`, ports)
}

func (o operator) readsTheColours() {
	// The data goes by spine1, and its acknowledgements come back by spine2. Both are at the low end of the scale.
	o.showLoad(`{"leaf1:3": 4, "spine1:2": 4}`)
	o.Until("(window.dataAlone = "+inked+") > 500", "heat0")
	o.showLoad(`{"leaf1:3": 4, "spine1:2": 4, "leaf2:4": 0.03, "spine2:1": 0.03}`)
	o.Until(inked+" > 50 && "+inked+" <= window.dataAlone", "light", "heat0")

	o.softib("link", "degrade", "leaf1:3", "--width", "1x")
	o.See("header", "1 link degraded")
	o.Until(inked+" > 200 && "+inked+" > 500", "warn", "heat0")
	o.Shoot("colours")
}

func (o operator) resetsCounters() {
	for range 3 {
		o.softib("link", "degrade", "leaf1:3", "--width", "1x")
		o.softib("link", "repair", "leaf1:3")
		o.softib("link", "down", "leaf2:4")
		o.softib("link", "up", "leaf2:4")
	}
	o.softib("counter", "set", "node1", "SymbolErrorCounter=50")
	o.Visit("#/doctor")
	o.See(card("Findings"), "leaf2:4 · flapping", "node1/softib0:1 · errors")
	if text := o.Text(card("Findings")); strings.Contains(text, "leaf1:3") {
		o.t.Errorf("the repaired link has a finding:\n%s", text)
	}
	o.Shoot("findings")
	o.Press("Reset counters leaf2:4 flapping")
	o.seeNo(card("Findings"), "flapping")
	o.See(card("Findings"), "· errors")
	o.Press("Reset all error counters")
	o.See(card("Findings"), "Nothing is wrong")
}
