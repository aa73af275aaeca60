//go:build linux

package console

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/softib/softib/test/browser"
	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const markup = `<img src=x onerror=alert(1)>"&amp;`

// inked is a script that counts the pixels of the map's upper layer that have one of some colours.
const inked = `(names => {
	const canvas = document.querySelector("canvas + canvas"), style = getComputedStyle(canvas);
	const wanted = names.map(name => parseInt(style.getPropertyValue("--" + name).slice(1), 16));
	const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", {willReadFrequently: true});
	copy.drawImage(canvas, 0, 0);
	const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
	let n = 0;
	for (let i = 0; i < data.length; i += 4) n += wanted.includes(data[i] << 16 | data[i + 1] << 8 | data[i + 2]);
	return n;
})(%q.split(" "))`

const heat = "heat0 heat1 heat2 heat3 heat4"

// search goes to the search box. chromedp types the slash although the page cancels it, so it is deleted again.
const search = "/" + kb.Backspace

// The operator uses only the keyboard.
func TestOperatorsDay(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	c := browser.Serve(t, f)
	p := browser.Start(t)
	p.Open(c)
	p.See("header", "4 hosts · 4 switches · 8 links")
	if strings.Contains(browser.Eval[string](p, "location.href"), c.Token) {
		t.Error("the token stays in the address")
	}

	p.Type(search + "ode1" + kb.Enter)
	p.See("aside h1", "^node1$")
	p.Submit("Trace", "to", "node3")
	p.See(".hops", `node1[^]*leaf1[^]*spine\d[^]*leaf2[^]*node3`)
	p.Until(inked+" > 500 && "+inked+" === 0", "route", heat)

	server, client := f.StartPair("node3", "node1", "ib_write_bw", "-F", "--run_infinitely", "-s", "8192", "-t", "1")
	p.See(".hops", `\d [MG]b/s`)
	p.Until(inked+" > 500", heat)
	p.Shoot("route")

	spine := regexp.MustCompile(`spine(\d)`).FindStringSubmatch(p.Text(".hops"))[1]
	uplink, other := map[string]string{"1": "3", "2": "4"}[spine], map[string]string{"1": "spine2", "2": "spine1"}[spine]
	p.Press("port " + uplink)
	p.See("aside", "leaf1:"+uplink, `PortXmitPkts`, `Routes\s+\d LID`)
	p.Until(`/Sends \d.* [MG]b/.test(document.querySelector(".chart").ariaLabel)`)
	p.Shoot("port")
	p.Press("Cut cable")
	p.See("aside", "Down: pulled", "Restore cable")
	browser.Eval[bool](p, "(history.back(), true)")
	p.See(".hops", other)
	p.See("header", "1 link down")
	p.Press("node1")
	p.See("aside", "ib_write_bw", `RC\s+RTS`, `16 KiB\s+local write, write`)
	p.Shoot("host")

	p.Press("Capture")
	p.Submit("Start capture", "filter", "op=write", "limit", "40")
	p.See(".capture-status", "Ended", "40 packets at node1")
	p.Focus(".packets")
	p.Type(kb.ArrowDown + kb.ArrowDown)
	p.See("aside", "Packet 2", `Opcode\s+RC.*write`, `ICRC\s+good`)
	p.Shoot("packets")
	client.Kill()
	server.Kill()
	_, pcapng := request(t, c, "packets/pcapng", "", nil)
	if n := len(harness.Tshark(t, f.WriteFile("got.pcapng", pcapng), "infiniband.bth.opcode in {6..10}")); n != 40 {
		t.Errorf("tshark sees %d writes, want 40", n)
	}

	p.Press("Doctor")
	p.See("[aria-label=Findings]", "link-down", "Remedy")
	p.Shoot("doctor")
	p.Press("Operate")
	p.Submit("Add fault", "at", "node2", "share", "1")
	p.See("[aria-label='Packet faults']", `drop\s+node2`)
	p.Shoot("operate")
	p.Press("Why")
	p.See("main", `drop\s+\d+\s+.*\s*.*fault`)
	p.Shoot("why")
	f.Softib("fault", "clear").Output()

	p.Press("Provision")
	p.Submit("Create tenant", "name", "red", "hosts", "node1, node3", "guests", "node2")
	p.See("[aria-label=Tenants]", `red\s+0x0001\s+node1, node3\s+red-1`)
	p.See("[aria-label=Guests]", `red-1\s+node2\s+Active.*0x8001`)
	p.Shoot("provision")
	harness.Contains(t, f.Softib("sm", "partition", "list").Output(), "red: P_Key 0x0001")

	p.Press("Map")
	p.Until(`document.querySelector("canvas")?.dataset.drawn === "9"`)
	p.Type(search + "red-" + kb.Enter)
	p.See("aside", `Guest on\s+node2`, "0x8001")
	p.Submit("Move", "at", "node4")
	p.See("aside", `Guest on\s+node4`)
	p.Shoot("guest")
	p.Press("← Fabric")
	p.See("aside h1", "^Fabric$") // until then, the cursor would start at the guest
	p.Focus("canvas")
	p.Type(kb.ArrowRight + kb.ArrowRight + kb.ArrowUp + kb.Enter)
	p.See("aside h1", "^leaf1$")
	p.Press("Power off")
	p.See("aside", "No power", "Power on")
}

// The console is served by the third part, which has only spine1.
func TestAFabricInParts(t *testing.T) {
	parts := harness.UpParts(t, harness.PartConfigs(t, 3, harness.Config{}))
	f, p := parts[2], browser.Start(t)
	c := browser.Serve(t, f)
	p.Open(c)
	p.See("header", "4 hosts · 4 switches · 8 links", "All links up")
	p.See("aside", `Manager\s+leaf1`, "3, all joined")
	p.Until(inked+" === 0", "bad")

	server, client := f.StartPair("node3", "node1", "ib_write_bw", "-F", "--run_infinitely", "-s", "8192", "-t", "1")
	p.Type(search + "ode1" + kb.Enter)
	p.See("aside", `State\s+On`, `Part\s+1`, "ib_write_bw", `RC\s+RTS`)
	p.Submit("Trace", "to", "node3")
	p.See(".hops", `node1[^]*leaf1[^]*spine\d[^]*leaf2[^]*node3`, `\d [KMG]b/s`)
	p.Press("Packets")
	p.Submit("Start capture", "at", "node1, node3", "filter", "op=write", "limit", "40")
	p.See(".capture-status", "Ended", "40 packets")
	p.See(".packets", `node[13]:1`)
	client.Kill()
	server.Kill()
	scrape, _ := http.NewRequest(http.MethodGet, "http://"+c.Address+"/metrics", nil)
	scrape.Header.Set("Authorization", "Bearer "+c.Token)
	_, metrics := send(t, scrape)
	harness.Contains(t, metrics, `softib_port_answers{node="leaf1",peer="spine1:1",port="3"} 1`, `softib_port_answers{node="leaf2",peer="spine1:2",port="3"} 1`)

	parts[1].Daemon.Kill()
	p.Press("Doctor")
	p.See("[aria-label=Findings]", "a part of the fabric that is not running")
	p.Press("Map")
	p.See("aside", "Away: part 2", "part away")
	p.Shoot("parts")
}

// The example's subnets are joined by routers.
func TestARouteCrossesRouters(t *testing.T) {
	f := harness.Up(t, harness.Config{File: harness.Root() + "/examples/routers.yaml"})
	const from, to = "node1", "node4"
	var trace struct {
		Hops    []struct{ A, B string }
		Problem string
	}
	f.Softib("trace", from, to, "--json").JSON(&trace)
	const want = "{[{node1/softib0:1 west:1} {west:3 router1:1} {router1:2 middle:2} {middle:3 router2:1} {router2:2 east:2} {east:1 node4/softib0:1}] }"
	if got := fmt.Sprint(trace); got != want {
		t.Errorf("the route is %s, want %s", got, want)
	}
	if os.Getenv("SOFTIB_SCREENSHOTS") != "" {
		p := browser.Start(t)
		p.Open(browser.Serve(t, f))
		p.Submit("Trace", "from", from, "to", to)
		p.See(".hops", "router2")
		p.Shoot("routers")
	}
	f.Softib("link", "down", "router2:2").Output()
	if r := f.Softib("trace", from, to).Run(); !strings.Contains(r.Stdout+r.Stderr, "router") || r.Status == 0 {
		t.Errorf("with a router's cable pulled: %v", r)
	}
}

func TestNamesStayText(t *testing.T) {
	dump := fmt.Sprintf("Switch 4 \"S-0000000000000001\" # \"%s\" base port 0 lid 1 lmc 0\n", strings.ReplaceAll(markup, `"`, "'")) +
		"[1] \"H-0000000000000002\"[1](3) # \"a mlx5_0\" lid 2 4xQDR\n\n" +
		"Ca 1 \"H-0000000000000002\" # \"a mlx5_0\"\n[1](3) \"S-0000000000000001\"[1] # lid 2 lmc 0 \"x\" lid 1 4xQDR\n"
	f := harness.Up(t, harness.Config{Text: dump})
	f.Softib("sm", "partition", "create", markup, "a").Output()
	p := browser.Start(t)
	p.Open(browser.Serve(t, f, "--read-only"))
	p.Type(search + "onerror")
	p.See("#matches", `<img src=x onerror=alert\(1\)>`)
	p.Type(kb.Enter)
	p.See("aside", `<img src=x onerror=alert\(1\)>'&amp;`)
	p.Until(`document.querySelector("aside button").disabled`)
	p.Press("Provision")
	p.See("main", regexp.QuoteMeta(markup))
	p.Until(`!document.querySelector("main img")`)
}

func TestSelene(t *testing.T) {
	harness.Long(t)
	f := harness.Up(t, harness.Config{File: harness.Data(t, "topologies/selene-compute-2021.topo")})
	var hosts []struct{ Name string }
	f.Softib("hosts", "--json").JSON(&hosts)
	first, last := hosts[len(hosts)/3].Name, hosts[2*len(hosts)/3].Name
	p := browser.Start(t)
	p.Open(browser.Serve(t, f))
	drawn := func() int { return browser.Eval[int](p, `+document.querySelector("canvas")?.dataset.drawn`) }
	all := drawn()
	if all < 4000 {
		t.Errorf("the map has %d items", all)
	}
	p.Submit("Trace", "from", first, "to", last)
	p.See(".hops", first+`[^]*`+last)
	p.Shoot("selene")
	p.Focus("#search")
	p.Type(last + kb.Enter)
	p.See("aside h1", last)
	p.Shoot("selene-host")
	p.Focus("[name=grouping]")
	p.Type("L")
	p.Until(`+document.querySelector("canvas")?.dataset.drawn < %d`, all/3)
}

func TestMapOfOtherShapes(t *testing.T) {
	harness.Long(t)
	configs := map[string]harness.Config{
		"back-to-back": {Text: "Ca 1 \"a\"\n[1] \"b\"[1]\n\nCa 1 \"b\"\n[1] \"a\"[1]\n"},
		"dragonfly":    {Text: "version: 1\ndragonfly: {switches-per-group: 2}"},
		"unmanaged":    {Args: []string{"--sm", "none"}},
	}
	for _, name := range []string{"manpage-2007", "ufm-director-putty-2021", "topograph-ndr"} {
		configs[name] = harness.Config{File: harness.Data(t, "topologies/"+name+".topo")}
	}
	p := browser.Start(t)
	for name, config := range configs {
		p.Open(browser.Serve(t, harness.Up(t, config)))
		p.See("aside", "Programs")
		p.Shoot(name)
		for _, grouping := range []string{"H", "L", "C"} {
			p.Focus("[name=grouping]")
			p.Type(grouping)
			p.Focus("canvas")
			p.Type(kb.ArrowUp + kb.Enter)
			p.See("aside", "← Fabric")
			p.Type(kb.Escape)
			p.See("aside h1", "^Fabric$")
		}
		p.Blank()
	}
}

// With SOFTIB_SCREENSHOTS, it takes the README's picture.
func TestPointerOnABusyFabric(t *testing.T) {
	harness.Long(t)
	f := harness.Up(t, harness.Config{Text: "version: 1\nrate: DDR\nleaf-spine: {leaves: 6, spines: 4, hosts-per-leaf: 8}"})
	f.Softib("link", "down", "leaf5:9").Output()
	f.Softib("link", "degrade", "node20", "--width", "1").Output()
	p := browser.Start(t)
	p.Open(browser.Serve(t, f))
	corner := browser.Eval[[]float64](p, `(r => [r.x + 58 + (r.width - 70) / 8, r.y + r.height * 0.12])(document.querySelector("canvas").getBoundingClientRect())`)
	p.Click(corner[0], corner[1])
	p.See("aside h1", "^spine1$")
	f.StartPair("node44", "node3", "ib_write_bw", "-F", "--run_infinitely")
	f.StartPair("node13", "node30", "ib_write_bw", "-F", "--run_infinitely", "-s", "8192", "-t", "1")
	p.Press("← Fabric")
	p.See("aside", "node3:1")
	p.Submit("Trace", "from", "node3", "to", "node44")
	p.See(".hops", `\d [MG]b/s`)
	p.Shoot("busy")
}
