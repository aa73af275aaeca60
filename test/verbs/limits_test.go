//go:build linux

package verbs

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
)

func stopsAt(t *testing.T, cmd *harness.Cmd, count int, errno string) {
	t.Helper()
	if got, want := strings.TrimSpace(cmd.Output()), fmt.Sprintf("%d, then %s", count, errno); got != want {
		t.Errorf("%s: got %s, want %s", cmd.Args, got, want)
	}
}

func reports(t *testing.T, cmd *harness.Cmd, limits map[string]int) {
	t.Helper()
	var got map[string]int
	cmd.JSON(&got)
	for name, want := range limits {
		if got[name] != want {
			t.Errorf("%s is %d, want %d", name, got[name], want)
		}
	}
}

// under runs a program on a fabric of its own, which has a resource limit.
func under(f *harness.Fabric, resource string, most int, args ...string) *harness.Cmd {
	return f.Command("prlimit", append([]string{fmt.Sprintf("--%s=%d", resource, most), "softib", "run"}, args...)...)
}

// The case stated_limits_are_enforced of queues.c, and the adapter's own tests, show that what is reported holds.
func TestLimitsOfAnAdapter(t *testing.T) {
	f, program := harness.Up(t, harness.Config{}), compile(t, "limits.c")
	queues, small := limitstest.Most("QPs, CQs", "131,072 each"), limitstest.Most("Regions, windows", "1,048,576 each")
	domains, requests := limitstest.Most("Protection domains", "65,536 each"), limitstest.Most("A queue", "32,767 requests")
	keys := limitstest.Most("P_Keys and GUIDs", "128 each")
	reports(t, f.On("node1", program, "reported"), map[string]int{
		"max_qp": queues, "max_cq": queues, "max_mr": small, "max_mw": small, "max_ah": small, "max_pd": domains, "max_srq": domains,
		"max_qp_wr": requests, "max_srq_wr": requests, "pkey_tbl_len": keys, "gid_tbl_len": keys,
		"max_sge":             limitstest.Most("A queue", "32 pieces"),
		"max_cqe":             limitstest.Most("Entries in a CQ", "4,194,303"),
		"max_qp_rd_atom":      limitstest.Most("Reads and atomics", "128"),
		"max_mcast_grp":       limitstest.Most("Multicast groups", "8,192"),
		"max_mcast_qp_attach": limitstest.Most("Multicast groups", "256"),
		"max_msg_sz":          limitstest.Most("Message", "2 GiB"),
	})
	stopsAt(t, f.On("node1", program, "inline_bytes"), limitstest.Most("A queue", "1,024 inline bytes"), "EINVAL")

	limitstest.Rule("Queues of one program", "Each CQ and SRQ is one of its vm.max_map_count mappings, and each QP two")
	f.On("node1", program, "mappings").Output()

	most := limitstest.Most("QPs of a guest", "16,384")
	f.Softib("guest", "add", "g", "node1", "--qps", strconv.Itoa(most+1)).Output()
	stopsAt(t, f.On("g", program, "qps"), most, "ENOMEM")
	harness.Contains(t, f.Softib("why").Output(), "limit of 16384 queue pairs", "more than the limit of 1024")
}

// TestFeaturesOfAConnectX shows that what is reported holds.
func TestLimitsOfAConnectX(t *testing.T) {
	f, program := harness.Up(t, harness.Config{Model: "connectx6"}), compile(t, "limits.c")
	memory, block := limitstest.Most("Device memory", "128 KiB"), limitstest.Most("Device memory", "blocks of 64 bytes")
	reports(t, f.On("node1", program, "reported"), map[string]int{
		"max_dm_size":   memory,
		"max_cq_count":  limitstest.Most("A CQ's moderation", "65,535 completions"),
		"max_cq_period": limitstest.Most("A CQ's moderation", "4,095 µs"),
	})
	stopsAt(t, f.On("node2", program, "device_pieces", strconv.Itoa(block+1)), memory/(2*block), "ENOMEM")
	stopsAt(t, f.On("node3", program, "device_alignments"), bits.TrailingZeros(uint(limitstest.Most("Device memory", "at most 4 KiB"))), "EINVAL")

	pieces := under(harness.New(t, harness.Config{}), "fsize", limitstest.Most("Device memory", "64 GiB"), "--adapter", "connectx6", "--", program, "device_pieces", "1")
	stopsAt(t, pieces, limitstest.Most("Device memory", "2,048 pieces"), "ENOMEM")
}

func TestLimitsFromUlimit(t *testing.T) {
	const descriptors, addresses = 900, 16 << 30
	f, program := harness.New(t, harness.Config{}), compile(t, "limits.c")

	limitstest.Rule("Completion channels", "A third of the fabric's ulimit -Hn")
	const ofOpenEnd = 2 // a context and a channel
	stopsAt(t, under(f, "nofile", descriptors, "--", program, "channels"), descriptors/3-ofOpenEnd, "ENFILE")

	// The fabric has a few descriptors of its own, and some for each process.
	most, opened := descriptors-limitstest.Most("Open devices", "about 128 less"), 0
	if _, err := fmt.Sscanf(under(f, "nofile", descriptors, "--", program, "devices").Output(), "%d, then ENFILE", &opened); err != nil || opened > most || opened < most-64 {
		t.Errorf("%d devices open, want about %d: %v", opened, most, err)
	}

	limitstest.Rule("Queues of all programs", "a quarter of the fabric's ulimit -v")
	matches(t, under(f, "as", addresses, "--", "sh", "-c", program+" large_cqs && softib why").Output(),
		"then ENOMEM", fmt.Sprintf("more than %d MiB of the fabric's addresses", addresses/4>>20))
}

func TestLimitOfOpenDevices(t *testing.T) {
	most := limitstest.Most("Open devices", "8,192")
	var own syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &own); err != nil || own.Max < uint64(most+1024) {
		t.Skip("ulimit -Hn is the lower limit here")
	}
	f := harness.Up(t, harness.Config{})
	stopsAt(t, f.On("node1", compile(t, "limits.c"), "devices"), most, "ENFILE")
	harness.Contains(t, f.Softib("why").Output(), "8192 devices open")
	harness.Eventually(t, "a device opens again", func() bool { return f.On("node2", "ibv_devinfo").Run().Status == 0 })
}

func TestLimitOfUnmappedMemory(t *testing.T) {
	keeps := func(t *testing.T, most int, flags ...string) {
		harness.Up(t, harness.Config{File: twoDevices, Args: flags}).On("both", compile(t, "limits.c"), "unmapped", strconv.Itoa(most)).Output()
	}
	keeps(t, limitstest.Most("Registered memory", "64 MiB"))
	t.Run("strict", func(t *testing.T) {
		harness.Long(t)
		keeps(t, limitstest.Most("Registered memory", "1 GiB"), "--strict")
	})
}

func TestLimitOfUnreadEvents(t *testing.T) {
	harness.Long(t)
	f, most := harness.Up(t, harness.Config{File: twoDevices}), limitstest.Most("Unread events", "131,072")
	stopsAt(t, f.On("both", compile(t, "limits.c"), "unread_events", strconv.Itoa(most+1)), most, "EAGAIN")
	harness.Contains(t, f.Softib("why").Output(), "an event was lost")
}
