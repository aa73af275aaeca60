package report

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image/color"
	"slices"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/softib/softib/internal/sim"
	"github.com/softib/softib/internal/sim/scenario"
)

const (
	plotWidth, plotHeight = 400, 230
)

// colours are as many as can be told apart, also by those who confuse red and green.
var colours = []color.NRGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0x56, 0xb4, 0xe9, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x1c, 0x24, 0x30, 0xff}, {0x99, 0x99, 0x99, 0xff},
}

// A picture is a plot, as an image's source.
type picture struct {
	Title  string
	Source template.URL
}

// A chart collects the lines of one plot.
type chart struct {
	title, x, y string
	// sizes puts message sizes on a logarithmic x axis. Names, if set, label x = 0, 1 and so on.
	sizes bool
	names []string

	labels []string
	lines  []plotter.XYs
}

func (c *chart) add(label string, count int, point func(i int) (x, y float64)) {
	var line plotter.XYs
	for i := range count {
		if x, y := point(i); x > 0 || !c.sizes {
			line = append(line, plotter.XY{X: x, Y: y})
		}
	}
	if len(line) > 1 && len(c.lines) < len(colours) {
		c.labels, c.lines = append(c.labels, label), append(c.lines, line)
	}
}

// appendTo draws the chart, unless it has no line.
func (c *chart) appendTo(pictures []picture) []picture {
	if len(c.lines) == 0 {
		return pictures
	}
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top, p.Legend.Left = c.x, c.y, true, true
	p.Add(plotter.NewGrid())
	for i, points := range c.lines {
		drawn := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: colours[i], Width: 1.5}}
		if p.Add(drawn); len(c.lines) > 1 {
			p.Legend.Add(printable(c.labels[i]), drawn)
		}
	}
	// The legend goes in the room above the lines.
	p.Y.Min, p.Y.Max = 0, max(p.Y.Max, 1e-9)*(1+0.1*float64(len(c.lines)))
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(plainTicks), plot.TickerFunc(plainTicks)
	switch {
	case c.names != nil:
		p.NominalX(c.names...)
	case c.sizes && p.X.Max > p.X.Min:
		p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.TickerFunc(sizeTicks)
	case !c.sizes:
		p.X.Min = 0
	}
	canvas := vgsvg.New(vg.Length(plotWidth), vg.Length(plotHeight))
	p.Draw(draw.Crop(draw.New(canvas), 0, -12, 0, -4))
	var svg bytes.Buffer
	_, _ = canvas.WriteTo(&svg) // a buffer takes all
	source := "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())
	return append(pictures, picture{c.title, template.URL(source)}) //nolint:gosec // base64 holds no markup, and an image runs no script
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, s)
}

func plainTicks(least, most float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(least, most)
	for i, t := range ticks {
		if t.Label != "" {
			ticks[i].Label = Figure(t.Value)
		}
	}
	return ticks
}

func sizeTicks(least, most float64) (ticks []plot.Tick) {
	step := scenario.Size(4)
	if most/least > 1<<14 {
		step = 16
	}
	for size := scenario.Size(1); float64(size) <= most; size *= step {
		ticks = append(ticks, plot.Tick{Value: float64(size), Label: size.String()})
	}
	return slices.DeleteFunc(ticks, func(t plot.Tick) bool { return t.Value < least })
}

func runPictures(r *sim.Run) []picture {
	timeline := chart{title: "Bandwidth over time", x: "µs", y: "Gb/s"}
	scale := 1e6
	if r.Seconds >= 0.01 {
		timeline.x, scale = "ms", 1e3
	}
	latency := chart{title: "Latency by percentile", y: "µs", names: []string{"least", "50", "90", "99", "99.9", "most"}}
	for _, t := range r.Traffic {
		timeline.add(t.Name, len(t.Timeline), func(i int) (x, y float64) { return float64(i+1) * r.Interval * scale, t.Timeline[i] })
		l := t.Latency
		if points := []float64{l.Min, l.P50, l.P90, l.P99, l.P999, l.Max}; t.Messages > 0 && t.Job == nil {
			latency.add(t.Name, len(points), func(i int) (x, y float64) { return float64(i), points[i] })
		}
	}
	return latency.appendTo(timeline.appendTo(nil))
}
