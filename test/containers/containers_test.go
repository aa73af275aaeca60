//go:build linux

package containers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// tool returns a program of conda-forge's.
func tool(name string) string {
	return filepath.Join(harness.Root(), ".tools", "containers", "bin", name)
}

// exchange requires that a program in a container on node1 trades messages with one on node3.
func exchange(t *testing.T, f *harness.Fabric, container ...string) {
	t.Helper()
	argv := append(slices.Clone(container), "ibv_rc_pingpong", "-c", "-e", "-n", "10")
	_, client := f.Pair("node3", "node1", argv...)
	harness.Contains(t, client, "10 iters in")
}

func TestBubblewrap(t *testing.T) {
	const (
		devices = " --dev-bind /dev/infiniband /dev/infiniband"
		bare    = "--unshare-all --share-net --ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev"
	)
	harness.UpEachModel(t, harness.Config{Unprivileged: true}, func(t *testing.T, f *harness.Fabric) {
		// Up to 0.11 it binds by path, and from 0.12 by descriptor. Debian has either.
		for _, bwrap := range []string{"bwrap", tool("bwrap")} {
			for _, options := range []string{
				bare + devices + " --ro-bind /sys /sys",
				bare + " --dev-bind /dev/infiniband/uverbs0 /dev/infiniband/uverbs0 --ro-bind /sys/class/infiniband /sys/class/infiniband",
				"--ro-bind / / --dev /dev" + devices,
			} {
				if f.IsConnectX() && !strings.HasPrefix(options, "--ro-bind") {
					continue // binds do not depend on the model
				}
				exchange(t, f, append([]string{bwrap}, strings.Fields(options)...)...)
			}
			f.On("node1", bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--dev-bind", "/dev/infiniband/uverbs7", "/dev/x", "true").Fails("No such file")
		}
	})
}

func TestApptainer(t *testing.T) {
	harness.UpEachModel(t, harness.Config{Unprivileged: true}, func(t *testing.T, f *harness.Fabric) {
		f.Command("sh", "-ec", "mkdir image; cd image; mkdir usr etc dev proc sys tmp; ln -s usr/bin usr/lib usr/lib64 .").Output()
		for _, options := range []string{"", "-B /dev/infiniband", "-B /dev/infiniband/uverbs0", "--containall -B /dev/infiniband"} {
			if f.IsConnectX() && options != "-B /dev/infiniband" {
				continue // binds do not depend on the model
			}
			exchange(t, f, slices.Concat([]string{tool("apptainer"), "exec", "-B", "/usr,/etc/libibverbs.d"}, strings.Fields(options), []string{"image"})...)
		}
	})
}

func TestMkdirLeavesTheMachineAlone(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	_, before := os.Stat("/dev/infiniband")
	f.On("node1", "mkdir", "/dev/infiniband").Fails("File exists")
	f.On("node1", "mkdir", "-p", "/dev/infiniband").Output()
	f.On("node1", "mkdir", "/dev/infiniband/more").Fails("Permission denied")
	if _, after := os.Stat("/dev/infiniband"); (before == nil) != (after == nil) {
		t.Error("the machine has gained /dev/infiniband")
	}
	harness.Contains(t, f.On("node1", "stat", "-fc%T", "/sys/class/infiniband/softib0").Output(), "sysfs")
}

func TestUnderDockersDefaults(t *testing.T) {
	docker := harness.LikeDocker(t)
	harness.EachModel(t, harness.Config{}, func(t *testing.T, config harness.Config) {
		f := harness.New(t, harness.Config{})
		f.Command(docker, harness.Binary(t), "up", "--adapter", config.Model).Start().WaitFor(" is up")
		exchange(t, f)
	})
	f := harness.New(t, harness.Config{})
	f.Command(docker, harness.Binary(t), "doctor", "--system").Output()
	f.Command(docker, harness.Binary(t), "run", "--isolate", "--", "true").Fails("hosts cannot be isolated")
}
