package monitoring

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/monitor"
)

// Metrics serves the counters and sensors in Prometheus's text format, as the monitor last polled them.
// It writes the text itself, because Prometheus's client library takes over ten times as long for a large fabric.
var Metrics = api.NewStream("metrics", "Metrics for Prometheus", api.Views, "text/plain", (*Service).serveMetrics)

func (svc *Service) serveMetrics(ctx context.Context, _ api.None, w http.ResponseWriter) error {
	s, err := svc.survey(ctx, false)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	const bufferSize = 256 << 10
	out := bufio.NewWriterSize(w, bufferSize)
	s.writeParts(out)
	s.writePorts(out)
	managed := s.managed()
	subnets := make([]string, len(managed))
	for i := range managed {
		subnets[i] = labels("subnet", strconv.Itoa(i+1))
	}
	writeFamily(out, "subnet_managed", "1 if the subnet has a manager.", subnets, func(i int) float64 { return oneIf(managed[i]) })
	_ = out.Flush() // it fails only if the client has gone
	return nil
}

func (s *survey) writeParts(out *bufio.Writer) {
	var series []string
	var sensors []mad.Sensor
	for _, b := range s.Boards {
		for _, sensor := range b.Sensors {
			series, sensors = append(series, labels("node", b.Node, "part", boardPart(sensor).Name)), append(sensors, sensor)
		}
	}
	writeFamily(out, "part_failed", "1 if a supply or fan has failed, or a temperature is too high.", series,
		func(i int) float64 { return oneIf(sensors[i].Failed) })
	writeFamily(out, "part_reading", "Watts drawn, revolutions a minute, or degrees Celsius.", series,
		func(i int) float64 { return float64(sensors[i].Reading) })
}

const bytesPerWord, bytesPerGigabit = 4, 1e9 / 8

var portMetrics = []struct {
	name, help string
	value      func(*monitor.Port) float64
}{
	{"answers", "1 if the latest poll reached the port.", func(p *monitor.Port) float64 { return oneIf(p.Answers) }},
	{"discards_total", "Packets with no route, or that could not be sent.", sumOf(1, mad.XmitDiscards, mad.RcvSwitchRelayErrors)},
	{"errors_total", "Symbol, CRC and other errors of the link.", sumOf(1, monitor.ErrorCounters...)},
	{"link_downed_total", "Times that the link went down.", sumOf(1, mad.LinkDowned)},
	{"partition_drops_total", "Packets dropped for their P_Key.", sumOf(1, mad.XmitConstraintErrors, mad.RcvConstraintErrors)},
	{"rate_bytes_per_second", "The link's data rate, or 0 while it is down.", func(p *monitor.Port) float64 { return p.Rate.Gbps() * bytesPerGigabit }},
	{"receive_bytes_total", "Bytes received, with headers.", sumOf(bytesPerWord, mad.RcvData)},
	{"transmit_bytes_total", "Bytes sent, with headers.", sumOf(bytesPerWord, mad.XmitData)},
	{"transmit_packets_total", "Packets sent.", sumOf(1, mad.XmitPackets)},
	{"waiting_ratio", "The share of the time in which the port had data and no credits.", func(p *monitor.Port) float64 { return float64(p.Latest.Waiting) }},
}

func sumOf(scale float64, counters ...mad.Counter) func(*monitor.Port) float64 {
	return func(p *monitor.Port) float64 {
		var sum uint64
		for _, c := range counters {
			sum += p.Counters[c]
		}
		return scale * float64(sum)
	}
}

func (s *survey) writePorts(out *bufio.Writer) {
	series := make([]string, len(s.Ports))
	for i := range s.Ports {
		p := &s.Ports[i]
		series[i] = labels("node", p.Node, "peer", p.Peer, "port", strconv.Itoa(p.Number))
	}
	for _, m := range portMetrics {
		writeFamily(out, "port_"+m.name, m.help, series, func(i int) float64 { return m.value(&s.Ports[i]) })
	}
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// labels formats its arguments, which are a name, its value, the next name and so on, as {name="value",...}.
func labels(pairs ...string) string {
	text := make([]byte, 0, 128)
	for i, separator := 0, "{"; i < len(pairs); i, separator = i+2, "," {
		for _, part := range [...]string{separator, pairs[i], `="`, labelEscapes.Replace(strings.ToValidUTF8(pairs[i+1], "\uFFFD")), `"`} {
			text = append(text, part...)
		}
	}
	return string(append(text, '}'))
}

// writeFamily writes one metric, with a line for each set of labels. A name that ends in _total is a counter's.
func writeFamily(out *bufio.Writer, name, help string, series []string, value func(i int) float64) {
	if len(series) == 0 {
		return
	}
	name, kind := "softib_"+name, "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	var line []byte
	for i, labels := range series {
		line = append(append(append(line[:0], name...), labels...), ' ')
		line = append(strconv.AppendFloat(line, value(i), 'g', -1, 64), '\n')
		_, _ = out.Write(line) // Flush gives the error again
	}
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
