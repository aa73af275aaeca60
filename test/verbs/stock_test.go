//go:build linux

package verbs

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const backToBack = `Hca 1 "node1"
[1] "node3"[1]

Hca 1 "node3"
[1] "node1"[1]
`

var privateRings = []string{"MLX_QP_ALLOC_TYPE=ANON", "MLX_CQ_ALLOC_TYPE=ANON", "MLX_SRQ_ALLOC_TYPE=ANON"}

// The default fabric has node1 and node3 on different leaves.
var settings = map[string]harness.Config{
	"across leaves":               {},
	"unprivileged":                {Unprivileged: true},
	"back to back":                {Text: backToBack},
	"ConnectX":                    {Model: "connectx6", Unprivileged: true},
	"ConnectX with private rings": {Model: "connectx7", Env: privateRings},
}

func inEachSetting(t *testing.T, test func(*testing.T, *harness.Fabric)) {
	for name, config := range settings {
		t.Run(name, func(t *testing.T) { test(t, harness.Up(t, config)) })
	}
}

func matches(t *testing.T, output string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("nothing matches %q in:\n%s", pattern, output)
		}
	}
}

func listsItsDevice(t *testing.T, f *harness.Fabric, bin string) {
	devices := f.On("node1", filepath.Join(bin, "ibv_devices")).Output()
	if n := strings.Count(devices, "softib0") + strings.Count(devices, "mlx5_0"); n != 1 {
		t.Errorf("node1 should see one device:\n%s", devices)
	}
	matches(t, f.On("node1", filepath.Join(bin, "ibv_devinfo"), "-v").Output(),
		`transport:\s+InfiniBand`, `state:\s+PORT_ACTIVE`, `link_layer:\s+InfiniBand`, `port_lid:\s+[1-9]`,
		`sm_lid:\s+[1-9]`, `active_width:\s+4X`, `active_speed:\s+10.0 Gbps`, `GID\[\s+0\]:\s+fe80:`,
		`MEM_MGT_EXTENSIONS`) // without it, SPDK's target would not send with invalidate
}

func pingPongs(t *testing.T, f *harness.Fabric, bin string) {
	for _, kind := range []string{"rc", "uc", "ud", "srq"} {
		for _, mode := range []string{"-c", "-e"} {
			server, client := f.Pair("node3", "node1", filepath.Join(bin, "ibv_"+kind+"_pingpong"), mode, "-n", "50")
			harness.Contains(t, client, "50 iters in")
			if strings.Contains(server, "invalid data") {
				t.Errorf("%s: %s", kind, server)
			}
		}
	}
}

func TestStockPrograms(t *testing.T) {
	inEachSetting(t, func(t *testing.T, f *harness.Fabric) {
		listsItsDevice(t, f, "")
		pingPongs(t, f, "")
	})
}

func TestStockProgramsOfRDMACore65(t *testing.T) {
	bin := filepath.Join(harness.RDMA65(t), "bin")
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		listsItsDevice(t, f, bin)
		pingPongs(t, f, bin)
		_, client := f.Pair("node3", "node1", filepath.Join(bin, "ibv_rc_pingpong"), "--new_send", "-n", "50")
		harness.Contains(t, client, "50 iters in")
	})
}

func perftest(t *testing.T, f *harness.Fabric, commands ...string) {
	for _, command := range commands {
		_, client := f.Pair("node3", "node1", append(strings.Fields(command), "-F", "-n", "20")...)
		matches(t, client, `(?m)^ \d+\s+20\s+\d`)
	}
}

func TestPerftest(t *testing.T) {
	inEachSetting(t, func(t *testing.T, f *harness.Fabric) {
		perftest(t, f, "ib_send_lat", "ib_write_lat", "ib_read_lat", "ib_atomic_lat",
			"ib_send_bw", "ib_write_bw", "ib_read_bw", "ib_atomic_bw")
	})
}

func TestPerftestOptions(t *testing.T) {
	harness.Long(t)
	perftest(t, harness.Up(t, harness.Config{}),
		"ib_send_lat -c UD", "ib_send_lat -e", "ib_write_lat -c UC", "ib_write_lat -I 128 -s 100", "ib_write_bw -a",
		"ib_send_bw --use-srq", "ib_read_bw -m 256", "ib_atomic_lat -A CMP_AND_SWAP", "ib_write_bw -x 0")
}
