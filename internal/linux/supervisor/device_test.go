//go:build linux

package supervisor

import (
	"os"
	"testing"
)

func TestDevices(t *testing.T) {
	for _, check := range []string{
		"messages", "waiting", "interruption", "killed_reader", "mapping", "duplicates", "crowded", "low_limit",
		"exclusive", "events", "slow_call", "fresh_values", "directories", "netlink", "own_links",
		"links_that_have_just_appeared", "page_that_was_unmapped", "directories_under_signals", "child_handler", "blocked_readers",
	} {
		t.Run(check, func(t *testing.T) {
			t.Parallel()
			newRig(t).run("python3", "testdata/devices.py", check)
		})
	}
}

func TestPipesCannotTakeAllOurDescriptors(t *testing.T) {
	r := newRig(t)
	r.sup.pipeRoom.Store(2)
	r.run("python3", "testdata/devices.py", "two_pipes_at_most")
	r.awaitCause("completion channels open")
}

func TestADeviceAtALowDescriptorRefusesWrites(t *testing.T) {
	r := newRig(t)
	r.run("python3", "testdata/devices.py", "low_descriptor")
	r.awaitCause("has copied /dev/toy/queue to descriptor 50")
}

func TestDevicesCloseWithoutInotify(t *testing.T) {
	r := newRig(t)
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	r.sup.closes.events, r.sup.closes.inotify = null, -1 // so that no watch can be added
	r.run("python3", "testdata/devices.py", "mapping")
}
