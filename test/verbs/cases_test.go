//go:build linux

package verbs

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// twoDevices gives one host a device on each of two switches, so that one process
// can hold both ends of a connection.
const twoDevices = "testdata/two-devices.net"

func compile(t *testing.T, source string, flags ...string) string {
	args := []string{"-O1", "-Wall", "-Werror", "-pthread", filepath.Join("testdata", source), "-libverbs"}
	return harness.Compile(t, "cc", append(args, flags...)...)
}

// runCases runs each case that a program lists.
func runCases(t *testing.T, f *harness.Fabric, program string, env ...string) {
	names := strings.Fields(harness.Command(t, program).Output())
	if len(names) == 0 {
		t.Fatal("the program lists no case")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) { f.With(t).On("both", program, name).Setenv(env...).Output() })
	}
}

func TestCases(t *testing.T) { harness.EachModel(t, harness.Config{File: twoDevices}, testCases) }

func testCases(t *testing.T, config harness.Config) {
	f := harness.Up(t, config)
	for _, source := range []string{"data.c", "queues.c"} {
		program := compile(t, source)
		t.Run(source, func(t *testing.T) { runCases(t, f, program) })
		t.Run(source+" with rdma-core 65", func(t *testing.T) {
			runCases(t, f, program, "LD_LIBRARY_PATH="+filepath.Join(harness.RDMA65(t), "lib"))
		})
		if f.IsConnectX() {
			t.Run(source+" with private rings and long CQEs", func(t *testing.T) { runCases(t, f, program, append(privateRings, "MLX5_CQE_SIZE=128")...) })
		}
	}
}

func TestCasesOfRDMACore65(t *testing.T) {
	prefix := harness.RDMA65(t)
	program := compile(t, "newer.c", "-I"+prefix+"/include", "-L"+prefix+"/lib", "-Wl,-rpath,"+prefix+"/lib")
	runCases(t, harness.Up(t, harness.Config{File: twoDevices}), program)
}

func TestOtherWaysToBuildAndRun(t *testing.T) {
	const name = "atomics_in_host_order"
	f, plain := harness.Up(t, harness.Config{File: twoDevices}), compile(t, "data.c")
	harness.Require(t, "pkg-config")
	static := strings.Fields(harness.Command(t, "pkg-config", "--static", "--libs", "libibverbs").Output())
	f.On("both", compile(t, "data.c", append(static, "-static", "-DRDMA_STATIC_PROVIDERS=rxe")...), name).Output()
	f.On("both", compile(t, "data.c", "-fsanitize=address"), name).Setenv("ASAN_OPTIONS=detect_leaks=0").Output() // it frees nothing
	f.On("both", "strace", "-o", "/dev/null", plain, name).Output()
	harness.Contains(t, f.On("both", "gdb", "-batch", "-ex", "run", "--args", plain, name).Setenv("DEBUGINFOD_URLS=").Output(), "exited normally")
}

func TestPortAndDeviceEvents(t *testing.T) {
	harness.Require(t, "ibv_asyncwatch")
	harness.UpEachModel(t, harness.Config{}, func(_ *testing.T, f *harness.Fabric) {
		watch := f.On("node3", "ibv_asyncwatch").Start()
		watch.WaitFor("async event FD")
		for _, step := range [][2]string{
			{"link down node3", "IBV_EVENT_PORT_ERR (10), port 1"},
			{"link up node3", "IBV_EVENT_PORT_ACTIVE (9), port 1"},
			{"fault fatal node3", "IBV_EVENT_DEVICE_FATAL"},
		} {
			f.Softib(strings.Fields(step[0])...).Output()
			watch.WaitFor(step[1])
		}
	})
}

func TestFaultyProgramHarmsOnlyItself(t *testing.T) {
	f := harness.Up(t, harness.Config{File: twoDevices})
	bystander := startTransfer(t, f, "both", "other")
	runCases(t, f, compile(t, "faulty.c"))
	bystander.finish()
}

func TestWhyNamesTheCause(t *testing.T) {
	harness.UpEachModel(t, harness.Config{File: twoDevices}, func(t *testing.T, f *harness.Fabric) {
		program := compile(t, "faulty.c")
		f.On("both", program, "writes_past_a_region").Output()
		f.On("both", program, "omits_an_attribute").Output()
		matches(t, f.Softib("why").Output(),
			`both QP 0x\w+.*4096 bytes ends 96 bytes past the end of region 0x\w+`,
			`both QP 0x\w+.*modify_qp.*lacks IBV_QP_MIN_RNR_TIMER`, `protection domain still has`)
	})
}

func TestStrictWarns(t *testing.T) {
	program := compile(t, "risky.c")
	f := harness.New(t, harness.Config{})
	file, err := filepath.Abs(twoDevices)
	if err != nil {
		t.Fatal(err)
	}
	for _, model := range []string{"generic", "connectx6"} {
		checkWarnings(t, f, program, "-f", file, "--adapter", model)
	}
}

func checkWarnings(t *testing.T, f *harness.Fabric, program string, fabric ...string) {
	for name, warning := range map[string]string{
		"sound":                "",
		"reuses_a_send_buffer": "changed before its completion",
		"has_a_small_cq":       "can overrun",
		"never_signals":        "unsignalled",
		"locks_too_much":       "RLIMIT_MEMLOCK",
	} {
		if name == "reuses_a_send_buffer" && !slices.Contains(fabric, "generic") {
			continue // the program has changed it before a ConnectX's doorbell is noticed
		}
		run := func(flags ...string) harness.Result {
			args := slices.Concat([]string{"run"}, fabric, flags, []string{"sh", "-c", program + " " + name + " && softib why"})
			return f.Softib(args...).Run()
		}
		lax, strict := run(), run("--strict")
		if lax.Status != 0 || lax.Stderr != "" {
			t.Errorf("%s: %s", name, lax)
		}
		if strict.Status != 0 || (strict.Stderr == "") != (warning == "") {
			t.Errorf("%s with --strict: %s", name, strict)
		}
		harness.Contains(t, strict.Stderr, warning)
		harness.Contains(t, strict.Stdout, warning)
	}
}

func TestWhyExplainsAnUnacknowledgedEvent(t *testing.T) {
	t.Parallel()
	f, program := harness.Up(t, harness.Config{}), compile(t, "unacknowledged.c")
	careless := f.On("node1", program).Start()
	careless.WaitUntil("softib explains the wait", func() bool {
		return strings.Contains(f.Softib("why", "node1").Output(), "ibv_destroy_cq will wait for ever")
	})
}
