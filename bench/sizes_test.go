//go:build linux

package bench

import (
	"fmt"
	"image/color"
	"os"
	"strconv"
	"testing"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

var plottedSizes = []int{4, 64, 1 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20}

// curves plots one sample of softib and of TCP at each size, taken in turn.
func curves(b *testing.B, title string, ours, tcp func(size int) float64) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.X.Scale = title, "Message size", plot.LogScale{}
	p.Legend.Top, p.Legend.Left = true, true
	var ticks plot.ConstantTicks
	var points [2]plotter.XYs
	for _, size := range plottedSizes {
		label := strconv.Itoa(size)
		if size >= 1<<10 {
			label = fmt.Sprint(size>>10, "K")
		}
		ticks = append(ticks, plot.Tick{Value: float64(size), Label: label})
		points[0] = append(points[0], plotter.XY{X: float64(size), Y: ours(size)})
		points[1] = append(points[1], plotter.XY{X: float64(size), Y: tcp(size)})
	}
	b.Logf("%s: softib %.3g, TCP %.3g", title, points[0], points[1])
	for i, name := range []string{"softib, RDMA write", "TCP on loopback"} {
		line, err := plotter.NewLine(points[i])
		if err != nil {
			b.Fatal(err)
		}
		line.Color, line.Width = []color.RGBA{{R: 20, G: 100, B: 200, A: 255}, {R: 200, G: 100, B: 20, A: 255}}[i], 2
		p.Add(line)
		p.Legend.Add(name, line)
	}
	p.X.Tick.Marker, p.Y.Min = ticks, 0
	return p
}

// BenchmarkSizes draws docs/sizes.svg, into the file that SOFTIB_PLOT names.
func BenchmarkSizes(b *testing.B) {
	path := os.Getenv("SOFTIB_PLOT")
	if path == "" {
		b.Skip("SOFTIB_PLOT names no file")
	}
	p := acrossLeaves(b)
	count := func(size, volume int) string { return fmt.Sprintf(" -s %d -n %d", size, min(volume/size, 50_000)) }
	latency := curves(b, "Latency one way, µs",
		func(size int) float64 { return p.run(typicalLatency, "ib_write_lat"+count(size, 512<<20)) },
		spinningTCP(b))
	latency.Y.Scale, latency.Y.Min, latency.Y.Tick.Marker = plot.LogScale{}, 1, plot.LogTicks{Prec: -1}
	bandwidth := curves(b, "Bandwidth, GB/s",
		func(size int) float64 {
			return p.run(averageRate, "ib_write_bw -N --report_gbits"+count(size, 2<<30)) / bitsPerByte
		},
		func(size int) float64 { return tcpBandwidth(b, size)() })

	image := vgsvg.New(24*vg.Centimeter, 8*vg.Centimeter)
	canvas := draw.New(image)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	cells := plot.Align([][]*plot.Plot{{latency, bandwidth}}, draw.Tiles{Rows: 1, Cols: 2, PadX: vg.Centimeter, PadRight: vg.Centimeter / 2}, canvas)
	latency.Draw(cells[0][0])
	bandwidth.Draw(cells[0][1])
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	if _, err := image.WriteTo(file); err != nil {
		b.Fatal(err)
	}
}
