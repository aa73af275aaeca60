//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/vfs"
)

// Finding is one result of Check.
type Finding struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Needed is false if programs run without it, and only a feature is lost.
	Needed bool   `json:"needed"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Check tries what running programs needs of this machine.
func Check() []Finding {
	var names unix.Utsname
	_ = unix.Uname(&names) // an empty release is reported as too old
	findings := checkKernel(unix.ByteSliceToString(names.Release[:]))
	dir, err := os.MkdirTemp("", "softib-check")
	if err != nil {
		return append(findings, Finding{"scratch files", false, true, err.Error(), "set TMPDIR to a directory that you can write"})
	}
	defer os.RemoveAll(dir)
	findings = append(findings, checkPrograms(dir)...)
	return append(findings, checkNetworks(dir)...)
}

// newFinding reports the text good if err is nil, and otherwise err and the remedy.
func newFinding(name string, needed bool, good string, err error, remedy string) Finding {
	if err != nil {
		return Finding{name, false, needed, err.Error(), remedy}
	}
	return Finding{name, true, needed, good, ""}
}

func checkKernel(release string) []Finding {
	var major, minor, patch int
	_, _ = fmt.Sscanf(release, "%d.%d.%d", &major, &minor, &patch) // what does not scan stays 0
	before := func(wantMajor, wantMinor int, loss string) error {
		if major > wantMajor || major == wantMajor && minor >= wantMinor {
			return nil
		}
		return fmt.Errorf("%s is before %d.%d, %s", release, wantMajor, wantMinor, loss)
	}
	// Distributions add features to older kernels, so the trial of seccomp has the last word.
	return []Finding{
		newFinding("kernel", false, "Linux "+release+" on "+runtime.GOARCH,
			before(5, 19, "which brought the seccomp features that softib uses"), "use Linux 5.19 or later"),
		newFinding("fast wake-up", false, "a call is served on its caller's core",
			before(6, 6, "so each message takes longer"), "use Linux 6.6 or later"),
		newFinding("answered calls", false, "a signal cannot make the kernel repeat a call that was answered",
			checkAnswerRace(major, minor, patch), "use Linux 6.18, 6.17.3, 6.12.53, 6.6.112 or 6.1.156, or a later one of that series"),
	}
}

// checkAnswerRace knows the releases with Linux commit cce436aafc2a. Before it, a signal that
// came at the same instant as an answer made the kernel drop the answer.
func checkAnswerRace(major, minor, patch int) error {
	first, backported := map[int]int{1: 156, 6: 112, 12: 53, 17: 3}[minor]
	if major > 6 || major == 6 && (minor >= 18 || backported && patch >= first) {
		return nil
	}
	return errors.New("unless your distribution has added Linux commit cce436aafc2a, a signal can rarely make the kernel repeat a call " +
		"that was answered: a MAD is then sent twice, or one that was read is lost")
}

// checkPrograms runs a shell, which looks for a virtual file.
func checkPrograms(dir string) []Finding {
	const probe = "/dev/softib-probe"
	var program *Program
	sup, err := New(Config{Dir: dir})
	if err == nil {
		defer sup.Close()
		root := vfs.Overlay{}
		root.Mount(probe, vfs.Line("here"))
		program, err = sup.NewHost("probe", root).Start(Command{Args: []string{"/bin/sh", "-c", "read line <" + probe}})
	}
	findings := []Finding{newFinding("seccomp", true, "programs start under a filter that notifies us", err,
		seccompRemedy(err))}
	if err != nil {
		return findings
	}
	if program.Wait() != 0 {
		err = errors.New("a program's memory or its files in /proc are closed to us")
	}
	good, remedy := "a program's calls are read and answered", "in a container, add --cap-add SYS_PTRACE; /proc must be mounted"
	if scope := sysctl("kernel/yama/ptrace_scope"); scope != "" {
		good += ", with Yama's ptrace_scope at " + scope
		if scope > "1" {
			remedy = "as root, run: sysctl kernel.yama.ptrace_scope=1 (from 3, that takes a reboot)"
		}
	}
	return append(findings, newFinding("program memory", true, good, err, remedy))
}

func seccompRemedy(err error) string {
	if err != nil && strings.Contains(err.Error(), wslRemedy) {
		return wslRemedy
	}
	return "start softib outside any other supervisor; in a container, allow the seccomp system call (Docker's default profile does)"
}

func checkNetworks(dir string) []Finding {
	var network *Network
	sup, err := New(Config{Dir: dir, Networks: true})
	if err == nil {
		defer sup.Close()
		network, err = sup.NewNetwork()
	}
	if err != nil {
		err = errors.New(strings.TrimSuffix(err.Error(), "; "+namespaceRemedy()))
	}
	findings := []Finding{newFinding("namespaces", false, "hosts can be isolated", err, namespaceRemedy())}
	if err != nil {
		return findings
	}
	defer network.Close()
	tun, err := network.Open("/dev/net/tun", unix.O_RDWR)
	if err == nil {
		unix.Close(tun)
	}
	return append(findings, newFinding("TUN", false, "isolated hosts can have an ib0", err, TUNRemedy))
}

// TUNRemedy says what to do if /dev/net/tun does not open.
const TUNRemedy = "as root, run: modprobe tun; chmod 666 /dev/net/tun; in a container, add --device /dev/net/tun"

// sysctl returns a kernel setting, or "" if there is no such.
func sysctl(name string) string {
	text, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(text))
}
