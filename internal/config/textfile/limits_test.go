package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfAFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "large")
	limitstest.Boundary(t, limitstest.Most("A file", "128 MiB"), "limit of 128 MiB", func(n int) error {
		if err := errors.Join(os.WriteFile(name, nil, 0o600), os.Truncate(name, int64(n))); err != nil {
			t.Fatal(err)
		}
		_, err := Read(name)
		return err
	})
}
