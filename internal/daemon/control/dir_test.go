package control

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestOneFabricAtATimeHasADirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "fabric")
	dial := func() error {
		conn, err := NewClient(dir).Dial(t.Context())
		if err == nil {
			conn.Close()
		}
		return err
	}
	for range 2 {
		if err := dial(); !errors.Is(err, ErrNotRunning) {
			t.Errorf("with no fabric, a client gets %v", err)
		}
		socket, err := Listen(dir)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Listen(dir); err == nil || !strings.Contains(err.Error(), "already running") {
			t.Errorf("a second fabric gets %v", err)
		}
		if err := errors.Join(dial(), socket.Release()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheEnvironmentSelectsTheDirectory(t *testing.T) {
	runtimeDir, own := t.TempDir(), t.TempDir()
	t.Setenv("XDG_RUNTIME_DIR", runtimeDir)
	for setting, want := range map[string]string{"": filepath.Join(runtimeDir, "softib"), own: own} {
		if t.Setenv(DirVariable, setting); Dir() != want {
			t.Errorf("%s=%s selects %s, want %s", DirVariable, setting, Dir(), want)
		}
	}
}
