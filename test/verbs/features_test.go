//go:build linux

package verbs

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestFeaturesOfAConnectX(t *testing.T) {
	t.Parallel()
	f, program := harness.Up(t, harness.Config{File: twoDevices, Model: "connectx6"}), compile(t, "features.c")
	runCases(t, f, program)
	matches(t, f.Softib("why", "--last", "0").Output(),
		`a remote access failed: on-demand paging found no page for the request at 0x2100000000`,
		`could not be read from memory: on-demand paging found no page`,
		`ibv_advise_mr failed with EFAULT: the program has no memory at 0x2100010000`,
		`ibv_rereg_mr failed with EFAULT: the memory at 0x\w+ is read-only`,
		`ibv_alloc_dm failed with ENOMEM: .* 131072 of the adapter's 131072 bytes`)
	t.Run("with rdma-core 65", func(t *testing.T) {
		runCases(t, f, program, "LD_LIBRARY_PATH="+filepath.Join(harness.RDMA65(t), "lib"))
	})
}

func TestStockProgramsUseTheFeatures(t *testing.T) {
	t.Parallel()
	use := func(t *testing.T, bin string, env ...string) {
		f := harness.Up(t, harness.Config{Model: "connectx6", Env: env})
		perftest(t, f, "ib_write_bw --odp", "ib_read_lat --odp", "ib_send_bw --odp")
		for _, flags := range [][]string{{"--odp", "--prefetch"}, {"--odp", "--iodp"}, {"--dm"}, {"--ts"}} {
			server, client := f.Pair("node3", "node1", append([]string{filepath.Join(bin, "ibv_rc_pingpong"), "-c", "-n", "10"}, flags...)...)
			harness.Contains(t, client, "10 iters in")
			matches(t, server, `10 iters in[^\n]*\n(Max receive completion clock cycles = [1-9]|$)`)
		}
		matches(t, f.On("node1", filepath.Join(bin, "ibv_devinfo"), "-v").Output(),
			`ODP_SUPPORT_IMPLICIT`, `hca_core_clock:\s+1000000kHZ`, `device memory:\s+131072`)
		if why := f.Softib("why", "--last", "0").Output(); refusal.MatchString(why) {
			t.Errorf("the programs worked, and yet:\n%s", why)
		}
	}
	t.Run("Debian's", func(t *testing.T) { use(t, "") })
	t.Run("65", func(t *testing.T) {
		prefix := harness.RDMA65(t)
		use(t, filepath.Join(prefix, "bin"), "LD_LIBRARY_PATH="+filepath.Join(prefix, "lib"))
	})
}

var refusal = regexp.MustCompile(`\b(refusal|failure)\b`)
