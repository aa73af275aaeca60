package design

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/topology"
)

var site = Site{Rate: topology.Rate{Width: 4, Speed: topology.SDR}, NodesPerRack: 36, NodeUnits: 1}

func request(nodes, ports int, blocking float64) Request {
	return Request{Nodes: nodes, Ports: ports, Blocking: blocking, Site: site}
}

func mustDesign(t *testing.T, r Request) *Design {
	t.Helper()
	d, err := New(r)
	if err != nil {
		t.Fatalf("%+v: %v", r, err)
	}
	return d
}

const slack = 1e-9 // for rounding

func TestKnownFabrics(t *testing.T) {
	for _, c := range []struct {
		Request
		want [5]int // leaves, spines, cores, cables for each pair, hops
	}{
		{request(24, 24, 1), [5]int{1, 0, 0, 0, 1}},
		{request(96, 24, 1), [5]int{8, 4, 0, 3, 3}},
		{request(288, 24, 1), [5]int{24, 12, 0, 1, 3}},
		{request(648, 36, 1), [5]int{36, 18, 0, 1, 3}},
		{request(864, 36, 2), [5]int{36, 12, 0, 1, 3}},
		{request(3456, 24, 1), [5]int{288, 288, 144, 1, 5}},
	} {
		d := mustDesign(t, c.Request)
		if got := [5]int{d.Leaves, d.Spines, d.Cores, d.CablesPerPair, d.Hops}; got != c.want {
			t.Errorf("%d nodes: got %v, want %v", c.Nodes, got, c.want)
		}
	}
	for blocking, want := range map[float64]float64{1: 8, 2: 4, 3: 2.67} {
		if d := mustDesign(t, request(144, 24, blocking)); math.Abs(d.WorstCase-want) > 0.005 || math.Abs(d.Bisection-72*want) > 0.5 {
			t.Errorf("at %v:1, worst case %v and bisection %v, want %v for each host", blocking, d.WorstCase, d.Bisection, want)
		}
	}
}

// longestPath returns the most switches between two hosts, found by search.
func longestPath(f *topology.Fabric) (most int) {
	next := make([][]int, len(f.Nodes))
	for _, l := range f.Links {
		next[l.A.Node], next[l.B.Node] = append(next[l.A.Node], l.B.Node), append(next[l.B.Node], l.A.Node)
	}
	tried := make(map[int]bool)
	for host := range f.Count(topology.Adapter) {
		start := next[host][0]
		if tried[start] {
			continue
		}
		tried[start] = true
		hops := make([]int, len(f.Nodes))
		hops[start] = 1
		for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
			for _, n := range next[queue[0]] {
				if f.Nodes[n].Kind == topology.Adapter {
					most = max(most, hops[queue[0]])
				} else if hops[n] == 0 {
					hops[n], queue = hops[queue[0]]+1, append(queue, n)
				}
			}
		}
	}
	return most
}

func TestFiguresAgreeWithTheFabric(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		r := request(1+random.IntN(300), 4+random.IntN(22), 1+float64(random.IntN(5))/2)
		if half := r.Ports / 2; random.IntN(3) == 0 {
			r.Director = half * (3 + random.IntN(r.Ports-2))
		}
		d, err := New(r)
		if err != nil {
			followAdvice(t, r, err)
			continue
		}
		f := d.Fabric()
		got := fmt.Sprint(len(f.Hosts()), f.Count(topology.Switch), len(csvRows(t, &d.Layout))-1, longestPath(f), len(f.Subnets()))
		if want := fmt.Sprint(r.Nodes, d.Chips, d.Cables, d.Hops, 1); got != want || d.Blocking > r.Blocking+slack {
			t.Fatalf("%+v: hosts, chips, cables, hops, subnets = %s, want %s; blocking %v", r, got, want, d.Blocking)
		}
		checkUplinks(t, r, f)
		for _, rack := range d.Racks {
			if top := rack.Slots[len(rack.Slots)-1]; top.Unit+top.Units-1 > rackUnits || rack.hosts > r.NodesPerRack {
				t.Fatalf("%+v: %s is overfull", r, rack.Name)
			}
		}
	}
}

// checkUplinks counts cables: a leaf may block by the ratio, and a spine not at all.
func checkUplinks(t *testing.T, r Request, f *topology.Fabric) {
	t.Helper()
	up, down := make(map[int]float64), make(map[int]float64)
	for _, l := range f.Links {
		up[l.A.Node]++
		down[l.B.Node]++
	}
	for i, n := range f.Nodes {
		ratio := 1.0
		if strings.HasPrefix(n.Name, "leaf") {
			ratio = r.Blocking
		}
		if up[i] > 0 && down[i] > up[i]*ratio+slack {
			t.Fatalf("%+v: %s has %v cables down and %v up", r, n.Name, down[i], up[i])
		}
	}
}

var advice = regexp.MustCompile(`--(nodes|ports|blocking) (\d+)`)

func followAdvice(t *testing.T, r Request, err error) {
	t.Helper()
	options := advice.FindAllStringSubmatch(err.Error(), -1)
	if len(options) == 0 {
		t.Fatalf("%+v: no advice in %v", r, err)
	}
	for _, option := range options {
		changed := r
		switch n, _ := strconv.Atoi(option[2]); option[1] {
		case "nodes":
			if changed.Nodes = n + 1; changed.works() {
				t.Fatalf("%+v: %v, but one more fits", r, err)
			}
			changed.Nodes = n
		case "ports":
			changed.Ports = n
		default:
			changed.Blocking = float64(n)
		}
		mustDesign(t, changed)
	}
}

func csvRows(t *testing.T, d *Layout) [][]string {
	t.Helper()
	var b bytes.Buffer
	if err := d.WriteCables(&b); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(&b).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestImpossibleRequests(t *testing.T) {
	odd := request(100, 36, 1)
	odd.Director = 100
	for want, r := range map[string]Request{
		"three levels of 24-port switches at 1:1 hold at most 3456. The nearest that works is --nodes 3456, or --ports 28": request(5000, 24, 1),
		"a subnet has 49151 LIDs":       request(math.MaxInt, 64, 1),
		"the nearest is --director 108": odd,
		"at least 1 node":               request(0, 36, 1),
		"2 to 254 ports":                request(10, 648, 1),
	} {
		if _, err := New(r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestParseBlocking(t *testing.T) {
	for text, want := range map[string]float64{"2": 2, "2:1": 2, "3 : 2": 1.5, "1:2": 0, "0": 0, "2:0": 0, "NaN": 0, "Inf": 0, "two": 0} {
		if got, err := ParseBlocking(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("ParseBlocking(%q) = %v, %v", text, got, err)
		}
	}
}

const priceList = "version: 1\ncurrency: EUR\nadapter: 100.10\nswitch: 5000\ncables: {copper: {each: 20, per-metre: 5}}"

func TestBill(t *testing.T) {
	r := request(4, 8, 1)
	var err error
	if r.Prices, err = ParsePrices("p", []byte(priceList)); err != nil {
		t.Fatal(err)
	}
	d := mustDesign(t, r)
	var b strings.Builder
	const want = `part,quantity,each,total
"adapter, 4xSDR",4,100.10,400.40
"switch, 8 ports, 4xSDR",1,5000.00,5000.00
"cable, CX4 copper, 1 m",4,25.00,100.00
"rack, 42U",1,,
`
	if err := d.WriteBill(&b); err != nil || b.String() != want || d.Total != 5500.4 || d.Unpriced != 1 {
		t.Errorf("%s total %v, unpriced %d, %v", &b, d.Total, d.Unpriced, err)
	}
	for text, want := range map[string]string{"version: 1\nswitch: 1,200": "p:2: switch: want a price", "version: 1\ncables:\n  coper: 1": "p:3: ", "rack: 1": "p:1: "} {
		if _, err := ParsePrices("p", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestCableBetweenRacks(t *testing.T) {
	p := room{Site: site, racks: []*Rack{{Row: 1, Position: 1}, {Row: 3, Position: 11}}}
	// 1.84 m up and down, 0.6 to and from the tray, 6 along, 4.8 across and 0.5 of slack.
	got := p.cable(&box{unit: 1, units: 1}, &box{rack: 1, unit: 1, units: 1}, p.Rate)
	if want := (topology.Cable{Medium: topology.ActiveOptical, Length: 20, Connector: topology.CX4}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestThreeLinksShareA12xCable(t *testing.T) {
	r := request(96, 24, 1)
	r.Split, r.Rate.Speed = true, topology.QDR
	d := mustDesign(t, r)
	rows := csvRows(t, &d.Layout)
	if last := fmt.Sprint(rows[len(rows)-1]); d.SwitchCables != 8*4 || len(rows) != 1+96+8*4 || len(d.Fabric().Links) != 2*96 ||
		!strings.HasPrefix(last, "[leaf8 22 to 24 ") || !strings.Contains(last, "CXP") {
		t.Errorf("%d cables between switches, %d rows, the last %s", d.SwitchCables, len(rows), last)
	}
}

func TestPictureShowsEachBoxTwice(t *testing.T) {
	var b bytes.Buffer
	if err := mustDesign(t, request(96, 24, 1)).WritePicture(&b); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Titles []string   `xml:"rect>title"`
		Paths  []struct{} `xml:"g>path"`
	}
	if err := xml.Unmarshal(b.Bytes(), &svg); err != nil || len(svg.Titles) != 2*(96+12)+4 || len(svg.Paths) != 96+8*4 {
		t.Errorf("%d boxes, %d lines, %v", len(svg.Titles), len(svg.Paths), err)
	}
}

func FuzzPrices(f *testing.F) {
	f.Add([]byte(priceList))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := request(4, 8, 1)
		var err error
		if r.Prices, err = ParsePrices("p", data); err == nil && !(mustDesign(t, r).Total >= 0) {
			t.Errorf("%q gives a negative total", data)
		}
	})
}
