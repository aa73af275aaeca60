//go:build linux

package routing

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/test/harness"
)

type verdict struct {
	OK      bool
	Subnets []routing.Report
}

// underOpenSM brings up a ring whose tables OpenSM has written, with its dumps in f.Work.
func underOpenSM(t *testing.T, args ...string) *harness.Fabric {
	f := harness.Up(t, harness.Config{Text: ring(6), Args: []string{"--sm", "none"}})
	runOpenSM(f, args...)
	return f
}

func runOpenSM(f *harness.Fabric, args ...string) {
	f.On("h0", append([]string{"opensm", "-o", "-D", "0x43", "-f", filepath.Join(f.Work, "log")}, args...)...).
		Setenv("OSM_TMP_DIR="+f.Work, "OSM_CACHE_DIR="+f.Work).Output()
}

func TestFindsOpenSMsLoopInTheSwitchesAndInEachDump(t *testing.T) {
	f := underOpenSM(t, "-R", "minhop")
	f.Softib("sm", "check").Fails("all 30 paths arrive", "FAULT: credit loop s", "taken to use one lane")
	f.WriteFile("fts", f.On("h0", "dump_fts").Output())
	f.WriteFile("fts-n", f.On("h0", "dump_fts", "-n").Output())
	for _, dump := range []string{"fts", "fts-n", "opensm-lfts.dump", "opensm.fdbs"} {
		f.Softib("sm", "check", "-f", "fabric.yaml", "--routes", dump).Fails("all 30 paths arrive", "FAULT: credit loop s")
	}
}

func TestOpenSMInstallsOurSavedRoutes(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: ring(6), Args: []string{"--sm", "none"}})
	f.Softib("sm", "check").Fails("has no LID")
	var planned, installed verdict
	f.Softib("sm", "check", "-f", "fabric.yaml", "--save", "ours", "--json").JSON(&planned)
	runOpenSM(f, "-R", "file", "-U", filepath.Join(f.Work, "ours"))
	f.Softib("sm", "check", "--json").JSON(&installed)
	if !installed.OK || !reflect.DeepEqual(installed.Subnets[0].Links, planned.Subnets[0].Links) {
		log, _ := os.ReadFile(filepath.Join(f.Work, "log"))
		t.Fatalf("planned %+v\ninstalled %+v\n%s", planned, installed, log)
	}
	f.Softib("link", "down", "s2:2").Output()
	f.Softib("link", "down", "s5:2").Output()
	f.Softib("sm", "check").Fails("paths are unreachable", "which has no link")
}

func TestOurManagerInstallsNoLoopOnARing(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: ring(6)})
	harness.Contains(t, f.Softib("sm", "check").Output(), "all 30 paths arrive", "no credit loop")
	f.Softib("sm", "check", "-f", "fabric.yaml", "--engine", "minhop").Fails("FAULT: credit loop")
}

func TestLanesKeepARingShortAndSafe(t *testing.T) {
	f := harness.Up(t, harness.Config{Text: "version: 1\ntorus: {size: [7]}\nrouting: lanes\n"})
	harness.Contains(t, f.Softib("sm", "check").Output(), "all 42 paths arrive", "no credit loop, on 2 lanes", "4 switches")
}

func TestFollowsTheServiceLevelsThatOpenSMGives(t *testing.T) {
	for _, c := range []struct{ engine, conf, verdict string }{
		{"lash", "", "no credit loop, on 2 lanes"},
		{"dfsssp", "", "no credit loop, on"},
		{"minhop", "", "FAULT: credit loop s"},
		{"lash", "qos_sl2vl 1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1\n", "on VL 1"},
	} {
		t.Run(c.engine, func(t *testing.T) {
			t.Parallel()
			f := harness.Up(t, harness.Config{Text: ring(7), Args: []string{"--sm", "none"}})
			startOpenSM(t, f, "h0", c.engine, c.conf)
			out := f.Softib("sm", "check").Run().Stdout
			if harness.Contains(t, out, "all 42 paths arrive", c.verdict); strings.Contains(out, "taken to use one lane") {
				t.Error(out)
			}
		})
	}
}

// startOpenSM leaves OpenSM running with QoS on, and with more lines in its opensm.conf.
func startOpenSM(t *testing.T, f *harness.Fabric, host, engine, more string) {
	conf, log := f.WriteFile("conf", "qos TRUE\nforce_log_flush TRUE\n"+more), filepath.Join(f.Work, "log")
	f.On(host, "opensm", "-F", conf, "-R", engine, "-f", log).Setenv("OSM_TMP_DIR="+f.Work, "OSM_CACHE_DIR="+f.Work).Start()
	harness.Eventually(t, "OpenSM has the subnet up", func() bool {
		text, _ := os.ReadFile(log) // it is missing at first
		return strings.Contains(string(text), "SUBNET UP")
	})
}
