package htmlreport

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/doctor"
	"github.com/softib/softib/internal/shape"
	"github.com/softib/softib/topology"
)

// Sizes on the map, in pixels.
const (
	leastWidth = 1100
	margin     = 70
	rowHeight  = 130
	boxHeight  = 14
	// Switches are at least leastStep apart, and have labels if they are labelStep apart.
	leastStep, labelStep = 5, 13
	// labelRoom is above and below the rows, for names of up to longestLabel letters.
	labelRoom, longestLabel = 130, 22
	// hostDrop is how far below its switch an adapter is drawn.
	hostDrop = 30
	// With more than mostLines pairs of joined switches, each pod is drawn as one band.
	mostLines = 12000
)

type point struct{ X, Y int }

// A box is a switch.
type box struct {
	point
	Width        int
	Label, Title string
	// LabelY is where the label starts, and Above says that it runs up from there.
	LabelY int
	Above  bool
	// Finding is the number of its first finding, or 0.
	Finding int
}

// A mark is one finding on the map.
type mark struct {
	Number int
	Title  string
	// Wrong and Likely are SVG paths.
	Wrong, Likely string
	Spots         []point
}

type rowLabel struct {
	Y    int
	Text string
}

// A drawing is the map. Only switches are drawn, and the adapters that have a finding.
type drawing struct {
	Width, Height int
	Rows          []rowLabel
	Boxes         []*box
	// Cables and Bands are SVG paths. The browser blends each on its own.
	Cables, Bands []string
	Marks         []mark

	fabric *topology.Fabric
	index  *topology.Index
	boxOf  []*box
}

func draw(f *topology.Fabric, s *shape.Shape) *drawing {
	d := &drawing{fabric: f, index: topology.NewIndex(f), boxOf: make([]*box, len(f.Nodes))}
	rows := orderRows(f, s)
	if len(rows) == 1 && len(rows[0]) > 2 {
		d.placeRing(rows[0])
	} else {
		d.placeRows(rows)
	}
	neighbours, lines := (*plan.Fabric)(f).Neighbours(), 0
	for i, b := range d.boxOf {
		var path strings.Builder
		hosts := 0
		for _, j := range neighbours[i] {
			if b != nil && d.boxOf[j] != nil && i < j {
				path.WriteString(line(b.point, d.boxOf[j].point))
				lines++
			} else if f.Nodes[j].Host != "" {
				hosts++
			}
		}
		if path.Len() > 0 {
			d.Cables = append(d.Cables, path.String())
		}
		if b != nil {
			b.Title = fmt.Sprintf("%s: tier %d, %d ports, %d adapters of hosts", f.Nodes[i].Name, s.Tiers[i], f.Nodes[i].Ports, hosts)
		}
	}
	if lines > mostLines && len(rows) > 1 {
		d.Cables = nil
		for _, p := range s.Pods {
			d.addBand(p)
		}
	}
	return d
}

// orderRows returns the switches of each tier. Those of one pod are together, and those above are in the order of their pods.
func orderRows(f *topology.Fabric, s *shape.Shape) (rows [][]int) {
	rank := make([]int, len(f.Nodes))
	for k, p := range slices.Backward(s.Pods) {
		for _, i := range slices.Concat(p.Lower, p.Upper) {
			rank[i] = k + 1
		}
	}
	for i, tier := range s.Tiers {
		if rows = append(rows, make([][]int, max(tier-len(rows), 0))...); tier > 0 {
			rows[tier-1] = append(rows[tier-1], i)
		}
	}
	for _, row := range rows {
		slices.SortFunc(row, func(a, b int) int { return cmp.Or(rank[a]-rank[b], hostlist.Compare(f.Nodes[a].Name, f.Nodes[b].Name)) })
	}
	return rows
}

func (d *drawing) addBox(node int, at point, step int) *box {
	b := &box{point: at, Width: min(max(step*2/3, 3), 36)}
	if name := []rune(d.fabric.Nodes[node].Name); step >= labelStep && len(name) > longestLabel {
		b.Label = "…" + string(name[len(name)-longestLabel+1:])
	} else if step >= labelStep {
		b.Label = string(name)
	}
	d.boxOf[node], d.Boxes = b, append(d.Boxes, b)
	return b
}

func (d *drawing) placeRows(rows [][]int) {
	d.Width = leastWidth
	for _, row := range rows {
		d.Width = max(d.Width, len(row)*leastStep+2*margin)
	}
	// room returns the space that the labels of a row need.
	room := func(row []int) (most int) {
		for _, i := range row {
			most = max(most, min(len(d.fabric.Nodes[i].Name), longestLabel)*labelRoom/longestLabel)
		}
		if (d.Width-2*margin)/max(len(row), 1) < labelStep {
			return 0
		}
		return most
	}
	y := 2 * boxHeight
	for tier, row := range slices.Backward(rows) {
		if tier > 0 && tier == len(rows)-1 {
			y += room(row)
		}
		d.Rows = append(d.Rows, rowLabel{y, fmt.Sprint("Tier ", tier+1)})
		for k, i := range row {
			span := d.Width - 2*margin
			b := d.addBox(i, point{margin + span*(2*k+1)/(2*len(row)), y}, span/len(row))
			if b.Above, b.LabelY = tier > 0, y-boxHeight; tier == 0 {
				b.LabelY = y + hostDrop + boxHeight
			}
		}
		d.Height, y = y+hostDrop+2*boxHeight+room(row), y+rowHeight
	}
}

// placeRing draws a fabric that has no tiers.
func (d *drawing) placeRing(switches []int) {
	const radius = 200
	d.Width, d.Height = leastWidth, 2*(radius+labelRoom)
	for k, i := range switches {
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(len(switches)))
		b := d.addBox(i, point{d.Width/2 + int(leastWidth*0.45*sin), d.Height/2 - int(radius*cos)}, 2*radius/len(switches))
		if b.Above, b.LabelY = cos > 0, b.Y-boxHeight; !b.Above {
			b.LabelY = b.Y + boxHeight
		}
	}
}

func (d *drawing) addBand(p *shape.Pod) {
	if len(p.Upper) == 0 {
		return
	}
	ends := func(nodes []int) (left, right point) {
		byX := func(a, b int) int { return d.boxOf[a].X - d.boxOf[b].X }
		return d.boxOf[slices.MinFunc(nodes, byX)].point, d.boxOf[slices.MaxFunc(nodes, byX)].point
	}
	a, b := ends(p.Lower)
	c, e := ends(p.Upper)
	d.Bands = append(d.Bands, fmt.Sprintf("M%d %dH%dL%d %dH%dZ", a.X, a.Y, b.X, e.X, e.Y, c.X))
}

// line returns an SVG path from one point to another. Within a row it is an arch, and back to its start a loop.
func line(a, b point) string {
	const rise = 45
	switch {
	case a == b:
		return fmt.Sprintf("M%d %dc-30 -%d 30 -%[3]d 0 0", a.X, a.Y, rise)
	case a.Y == b.Y:
		return fmt.Sprintf("M%d %dQ%d %d %d %d", a.X, a.Y, (a.X+b.X)/2, a.Y-rise, b.X, b.Y)
	}
	return fmt.Sprintf("M%d %dL%d %d", a.X, a.Y, b.X, b.Y)
}

// place returns where NODE[:PORT] is drawn, and the switch that it is on or cabled to. That is nil for what the fabric lacks.
func (d *drawing) place(name string) (point, *box) {
	node, _, _ := plan.CutPort(name)
	nodes, _ := d.index.Nodes(node)
	for _, i := range nodes {
		if b := d.boxOf[i]; b != nil {
			return b.point, b
		}
		for e := (topology.Endpoint{Node: i, Port: 1}); e.Port <= d.fabric.Nodes[i].Ports; e.Port++ {
			if far, cabled := d.index.Peer(e); cabled && d.boxOf[far.Node] != nil {
				b := d.boxOf[far.Node]
				return point{b.X, b.Y + hostDrop}, b
			}
		}
	}
	return point{}, nil
}

// path draws cables. An end that the fabric lacks hangs below the other.
func (d *drawing) path(cables []doctor.Cable) string {
	var path strings.Builder
	for _, c := range cables {
		from, a := d.place(c.From)
		to, b := d.place(c.To)
		switch {
		case a != nil && b != nil:
			path.WriteString(line(from, to))
		case a != nil || b != nil:
			end := cmp.Or(from, to)
			path.WriteString(line(end, point{end.X, end.Y + hostDrop}))
		}
	}
	return path.String()
}

// mark draws a finding, and reports whether it has a place on the map.
func (d *drawing) mark(number int, f doctor.Finding) bool {
	m := mark{Number: number, Title: fmt.Sprintf("%d. %s at %s", number, f.Kind, f.Node), Wrong: d.path(f.Wrong), Likely: d.path(f.Likely)}
	for _, name := range append([]string{f.Node}, f.Ports...) {
		if at, b := d.place(name); b != nil && !slices.Contains(m.Spots, at) {
			m.Spots, b.Finding = append(m.Spots, at), cmp.Or(b.Finding, number)
		}
	}
	if m.Spots != nil {
		d.Marks = append(d.Marks, m)
	}
	return m.Spots != nil
}

// Left returns the left edge of a box, and Top its upper edge.
func (b *box) Left() int { return b.X - b.Width/2 }
func (b *box) Top() int  { return b.Y - boxHeight/2 }
