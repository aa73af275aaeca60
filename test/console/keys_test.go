//go:build linux

package console

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/browser"
	"github.com/softib/softib/test/harness"
)

var secretKeys = map[string]uint64{"m-key": 0x4d4b4559c0ffee01, "b-key": 0x424b4559c0ffee02, "sm-key": 0x534d4b59c0ffee03, "sa-key": 0x53414b59c0ffee04}

// keysIn names the secret keys that text holds: in hexadecimal, in decimal, or as bytes.
func keysIn(text string) (names []string) {
	for name, key := range secretKeys {
		bytes := string(binary.BigEndian.AppendUint64(nil, key))
		if strings.Contains(strings.ToLower(text), fmt.Sprintf("%x", key)) || strings.Contains(text, fmt.Sprint(key)) || strings.Contains(text, bytes) {
			names = append(names, name)
		}
	}
	return names
}

// upWithKeys starts a fabric in which every key is in use: it has a standby, and it logs all that it can.
func upWithKeys(t *testing.T) *harness.Fabric {
	file := "version: 1\nleaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 2}\nmanagers: [{at: leaf1, priority: 2}, {at: leaf2}]\nkeys:\n  protection: 2\n"
	for name, key := range secretKeys {
		file += fmt.Sprintf("  %s: %#x\n", name, key)
	}
	return harness.Up(t, harness.Config{Text: file, Args: []string{"--verbose"}})
}

func TestNoViewShowsAKey(t *testing.T) {
	f := upWithKeys(t)
	full, readOnly := browser.Serve(t, f), browser.Serve(t, f, "--read-only")
	mustPost := func(c browser.Console, route, body string) string {
		status, text := request(t, c, route, body, nil)
		if status != http.StatusOK {
			t.Fatalf("%s: %d %s", route, status, text)
		}
		return text
	}

	// Keys go past a capture, into the causes of drops, and into a program's command line.
	mustPost(full, "packets/start", `{"at": ["leaf2"], "limit": 20000}`)
	f.Softib("sm", "sweep").Output()
	f.Softib("node", "parts").Output()
	f.On("node3", "saquery", "--smkey", fmt.Sprintf("%#x", secretKeys["sa-key"]), "PIR").Output()
	f.On("node3", "smpquery", "-t", "20", "-y", fmt.Sprint(secretKeys["b-key"]), "-D", "portinfo", "0,1").Fails()
	f.On("node1", "sh", "-c", "echo started; sleep 600", "-y", fmt.Sprintf("%#x", secretKeys["m-key"])).Start().WaitFor("started")
	mustPost(full, "packets/stop", "")
	if packets := mustPost(full, "packets/pcapng", ""); len(packets) < 10_000 || len(keysIn(packets)) > 0 {
		t.Errorf("the console's capture has %d bytes, and the keys %v", len(packets), keysIn(packets))
	}

	var described struct {
		Paths map[string]struct{ Post struct{ Tags []string } }
	}
	f.Softib("console", "--openapi").JSON(&described)
	answered := 0
	for path, item := range described.Paths {
		if !slices.Contains(item.Post.Tags, "views") {
			continue
		}
		for _, body := range []string{"", `{"at": ["leaf1"]}`, `{"host": "node1"}`, `{"node": "leaf1", "port": 1}`, `{"node": "node1"}`, `{"dump": true}`} {
			status, text := request(t, readOnly, strings.TrimPrefix(path, "/v1/"), body, nil)
			if found := keysIn(text); len(found) > 0 {
				t.Errorf("%s %s shows %v", path, body, found)
			}
			if status == http.StatusOK {
				answered++
			}
		}
	}
	if answered < 30 {
		t.Errorf("only %d requests were answered", answered)
	}
	harness.Contains(t, mustPost(readOnly, "save", ""), "lacks the fabric's secret keys")
	harness.Contains(t, mustPost(readOnly, "status", ""), "(hidden)")
	if status, _ := request(t, full, "save/keys", "", nil); status == http.StatusOK {
		t.Error("the console offers the route that saves keys")
	}
	if found := keysIn(f.Daemon.Printed()); len(found) > 0 {
		t.Errorf("the log shows %v", found)
	}
}

func TestFilesThatHoldKeysArePrivate(t *testing.T) {
	f := upWithKeys(t)
	saved, converted, captured := f.WriteFile("saved.yaml", ""), f.WriteFile("converted.yaml", ""), f.WriteFile("packets.pcapng", "")
	for _, path := range []string{saved, converted, captured} {
		if err := os.Chmod(path, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	f.Softib("save", "-o", saved).Output()
	f.Softib("topo", "convert", saved, "-o", converted).Output()
	capture := f.Softib("capture", "--at", "leaf2", "--filter", "class=sm", "-c", "5", "-w", captured).Start()
	capture.WaitFor("Capturing")
	f.Softib("sm", "sweep").Output()
	capture.Output()

	for path, want := range map[string]int{saved: len(secretKeys), converted: len(secretKeys), captured: 1} {
		text, _ := os.ReadFile(path)
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		if found := keysIn(string(text)); len(found) < want || info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %o, and the keys %v", path, info.Mode().Perm(), found)
		}
	}
}
