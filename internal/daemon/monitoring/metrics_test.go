package monitoring

import (
	"bufio"
	"strings"
	"testing"
)

func TestMetricsEscapeTheirLabelsAndKeepEveryDigit(t *testing.T) {
	var text strings.Builder
	out := bufio.NewWriter(&text)
	series := []string{labels("node", `a"b\c`+"\nd", "port", "1"), labels("node", "é\xff", "port", "")}
	writeFamily(out, "sent_total", "Bytes sent.", series, func(i int) float64 { return []float64{0.5, 1<<53 - 1}[i] })
	writeFamily(out, "unused", "It has no series.", nil, nil)
	writeFamily(out, "up", "1 if it is up.", series[1:], func(int) float64 { return 1 })
	const want = `# HELP softib_sent_total Bytes sent.
# TYPE softib_sent_total counter
softib_sent_total{node="a\"b\\c\nd",port="1"} 0.5
softib_sent_total{node="é�",port=""} 9.007199254740991e+15
# HELP softib_up 1 if it is up.
# TYPE softib_up gauge
softib_up{node="é�",port=""} 1
`
	if err := out.Flush(); err != nil || text.String() != want {
		t.Errorf("got %v and\n%s", err, &text)
	}
}
