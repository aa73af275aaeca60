package control

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyThePartsOfAFabricShareAStateFolder(t *testing.T) {
	own := t.TempDir()
	socket, err := Listen(own)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Release() })
	claim := func(dir string, inParts bool) func() error {
		t.Helper()
		release, err := socket.ClaimState(dir, inParts)
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	dir := filepath.Join(t.TempDir(), "state")
	for _, inParts := range []bool{false, true} {
		release := claim(dir, inParts)
		if _, err := socket.ClaimState(dir, !inParts); err == nil || !strings.Contains(err.Error(), "in use by another fabric") {
			t.Errorf("a second fabric gets %v", err)
		}
		_ = release()
	}
	for _, release := range []func() error{claim(dir, true), claim(dir, true), claim(own, false)} {
		_ = release()
	}
}
