//go:build linux

package routing

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/softib/softib/test/harness"
)

// The uplinks are slower than the hosts', so a queue forms and one connection spreads over them. Rping compares every byte.
func TestOneConnectionTakesSeveralSpines(t *testing.T) {
	const size, pings = 60_000, 5
	harness.Require(t, "rping", "ibswitches", "perfquery", "stdbuf")
	f := harness.Up(t, harness.Config{
		Text: "version: 1\nleaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 1, uplink-rate: 4xSDR}\nrouting: ar_ftree\n",
		Args: []string{"--pace", "0.01"},
	})
	common := []string{"-V", "-S", strconv.Itoa(size), "-C", strconv.Itoa(pings), "-p", strconv.Itoa(harness.FreePort(t))}
	f.On("node2", append([]string{"stdbuf", "-oL", "rping", "-s", "-d"}, common...)...).Start().WaitFor("rdma_listen")
	f.On("node1", append([]string{"rping", "-c", "-a", "node2"}, common...)...).Output()
	leaf := regexp.MustCompile(`"leaf1".* lid (\d+)`).FindStringSubmatch(f.On("node1", "ibswitches").Output())[1]
	for _, uplink := range []string{"2", "3"} {
		counters := f.On("node1", "perfquery", leaf, uplink).Output()
		words, _ := strconv.Atoi(regexp.MustCompile(`PortXmitData:\.*(\d+)`).FindStringSubmatch(counters)[1])
		if 4*words < size*pings/4 {
			t.Errorf("leaf1:%s sent %d of %d bytes", uplink, 4*words, size*pings)
		}
	}
}
