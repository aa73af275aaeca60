package monitoring

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/monitor"
)

// Metrics serves the counters and sensors in Prometheus's text format, as the monitor last polled them.
var Metrics = api.NewStream("metrics", "Metrics for Prometheus", api.Views, "text/plain", (*Service).serveMetrics)

func (svc *Service) serveMetrics(ctx context.Context, _ api.None, w http.ResponseWriter) error {
	s, err := svc.survey(ctx, false)
	if err != nil {
		return err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, "/metrics", nil) // which asks for the text format
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(s)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("softib_"+name, help, labels, nil)
}

func describePort(name, help string) *prometheus.Desc {
	return describe("port_"+name, help, "node", "port", "peer")
}

// Describe implements prometheus.Collector. It promises nothing, so that nothing is made before a scrape.
func (*survey) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *survey) Collect(out chan<- prometheus.Metric) {
	emit := func(d *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		for i := range labels {
			labels[i] = strings.ToValidUTF8(labels[i], "\uFFFD")
		}
		out <- prometheus.MustNewConstMetric(d, kind, value, labels...)
	}
	s.collectPorts(emit)
	failed, reading := describe("part_failed", "1 if a supply or fan has failed, or a temperature is too high.", "node", "part"),
		describe("part_reading", "Watts drawn, revolutions a minute, or degrees Celsius.", "node", "part")
	for _, b := range s.Boards {
		for _, sensor := range b.Sensors {
			emit(failed, prometheus.GaugeValue, oneIf(sensor.Failed), b.Node, boardPart(sensor).Name)
			emit(reading, prometheus.GaugeValue, float64(sensor.Reading), b.Node, boardPart(sensor).Name)
		}
	}
	managed := describe("subnet_managed", "1 if the subnet has a manager.", "subnet")
	for i, has := range s.managed() {
		emit(managed, prometheus.GaugeValue, oneIf(has), strconv.Itoa(i+1))
	}
}

func (s *survey) collectPorts(emit func(*prometheus.Desc, prometheus.ValueType, float64, ...string)) {
	const bytesPerWord, bytesPerGigabit = 4, 1e9 / 8
	counters := []struct {
		desc  *prometheus.Desc
		scale float64
		sum   []mad.Counter
	}{
		{describePort("transmit_bytes_total", "Bytes sent, with headers."), bytesPerWord, []mad.Counter{mad.XmitData}},
		{describePort("receive_bytes_total", "Bytes received, with headers."), bytesPerWord, []mad.Counter{mad.RcvData}},
		{describePort("transmit_packets_total", "Packets sent."), 1, []mad.Counter{mad.XmitPackets}},
		{describePort("errors_total", "Symbol, CRC and other errors of the link."), 1, monitor.ErrorCounters},
		{describePort("discards_total", "Packets with no route, or that could not be sent."), 1, []mad.Counter{mad.XmitDiscards, mad.RcvSwitchRelayErrors}},
		{describePort("partition_drops_total", "Packets dropped for their P_Key."), 1, []mad.Counter{mad.XmitConstraintErrors, mad.RcvConstraintErrors}},
		{describePort("link_downed_total", "Times that the link went down."), 1, []mad.Counter{mad.LinkDowned}},
	}
	answers := describePort("answers", "1 if the latest poll reached the port.")
	rate := describePort("rate_bytes_per_second", "The link's data rate, or 0 while it is down.")
	waiting := describePort("waiting_ratio", "The share of the time in which the port had data and no credits.")
	for i := range s.Ports {
		p := &s.Ports[i]
		labels := []string{p.Node, strconv.Itoa(p.Number), p.Peer}
		emit(answers, prometheus.GaugeValue, oneIf(p.Answers), labels...)
		emit(rate, prometheus.GaugeValue, p.Rate.Gbps()*bytesPerGigabit, labels...)
		emit(waiting, prometheus.GaugeValue, float64(p.Latest.Waiting), labels...)
		for _, c := range counters {
			var sum uint64
			for _, counter := range c.sum {
				sum += p.Counters[counter]
			}
			emit(c.desc, prometheus.CounterValue, c.scale*float64(sum), labels...)
		}
	}
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
