//go:build linux

package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join(harness.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

type step struct{ command, shown string }

// steps returns the commands of a page's console blocks, each with the output shown for it.
func steps(page string) (list []step) {
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				list = append(list, step{command: strings.TrimSpace(command)})
			} else {
				list[len(list)-1].shown += line
			}
		}
	}
	return list
}

// agrees reports whether output is what is shown, but for white space and "...".
func agrees(output, shown string) bool {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	pieces := strings.Split(shown, "...")
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(squeeze(piece))
	}
	return regexp.MustCompile(strings.Join(pieces, ".*")).MatchString(squeeze(output))
}

// On a busy machine a second may be too short, so a client waits for its server's port and
// the pause waits for the capture. The port becomes a free one. The commands that find a fault must fail.
const prelude = `set -e
exec 2>&1
softib() {
	case "$*" in
	*pingpong*node3 | *ib_write_bw*node3)
		until ss -Hltn "sport = $PORT" | grep -q .; do command sleep 0.02; done
		command softib "$@" -p "$PORT" ;;
	*pingpong* | *ib_write_bw*) command softib "$@" -p "$PORT" ;;
	capture*) command softib "$@" 2>capture.log ;;
	doctor* | *--strict=fail*) ! command softib "$@" ;;
	*) command softib "$@" ;;
	esac
}
sleep() {
	until grep -qs Capturing capture.log; do command sleep 0.02; done
}
`

var ordinaryUser = harness.Config{Unprivileged: true}

func TestTutorial(t *testing.T) { follow(t, "docs/tutorial.md", 20, ordinaryUser, "env") }
func TestREADME(t *testing.T)   { follow(t, "README.md", 11, ordinaryUser, "env") }

// A container's programs are root's by default, so this test does not drop root.
func TestTutorialUnderDockersDefaults(t *testing.T) {
	follow(t, "docs/tutorial.md", 20, harness.Config{}, harness.LikeDocker(t))
}

// follow runs a page's commands in a shell that wrapper starts, and compares their output with the page's.
func follow(t *testing.T, page string, leastSteps int, config harness.Config, wrapper string) {
	const mark = "\n@@@\n"
	harness.Require(t, "ibv_rc_pingpong", "ib_write_bw", "ibnetdiscover", "tshark", "ss", "cc")
	config.Env = []string{"PORT=" + strconv.Itoa(harness.FreePort(t))}
	f := harness.New(t, config)
	t.Cleanup(func() { f.Softib("down").Output() })
	if err := os.CopyFS(filepath.Join(f.Work, "examples"), os.DirFS(filepath.Join(harness.Root(), "examples"))); err != nil {
		t.Fatal(err)
	}
	tutorial, script := steps(read(t, page)), prelude
	for _, s := range tutorial {
		script += fmt.Sprintf("%s\nprintf %q\n", s.command, mark)
	}
	outputs := strings.Split(f.Command(wrapper, "bash", "-c", script).Output(), mark)
	if len(tutorial) < leastSteps || len(outputs) != len(tutorial)+1 {
		t.Fatalf("%d commands gave %d outputs", len(tutorial), len(outputs)-1)
	}
	for i, s := range tutorial {
		if !agrees(outputs[i], s.shown) {
			t.Errorf("$ %s\n%s--- but the page shows\n%s", s.command, outputs[i], s.shown)
		}
	}
}

func TestTheCIExample(t *testing.T) {
	harness.Require(t, "ibv_rc_pingpong", "ss")
	f := harness.New(t, harness.Config{Unprivileged: true, Env: []string{"PORT=" + strconv.Itoa(harness.FreePort(t))}})
	script := f.WriteFile("rdma-test.sh", read(t, "examples/ci/rdma-test.sh"))
	output := f.Softib("run", "--strict", "--", "sh", script).Output()
	if !agrees(output, "clean ... 100 iters ... lost ... 100 iters ... HITS 1 drop") || strings.HasSuffix(output, " 0\n") {
		t.Errorf("it printed:\n%s", output)
	}
}
