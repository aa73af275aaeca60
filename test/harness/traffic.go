//go:build linux

package harness

import (
	"strconv"
	"strings"
)

// Received returns the bytes that the first port of a host with one adapter has received.
func (f *Fabric) Received(host string) int {
	f.t.Helper()
	words, err := strconv.Atoi(strings.TrimSpace(f.On(host, "sh", "-c", "cat /sys/class/infiniband/*/ports/1/counters/port_rcv_data").Output()))
	check(f.t, err)
	return 4 * words
}
