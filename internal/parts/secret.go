package parts

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/softib/softib/internal/config/textfile"
)

// ReadSecret returns the secret in a file. The empty path means the one in the user's configuration
// folder, which is made at its first use.
func ReadSecret(path string) ([]byte, error) {
	if path == "" {
		config, err := os.UserConfigDir()
		if err == nil {
			path = filepath.Join(config, "softib", "secret")
			err = makeSecret(path)
		}
		if err != nil {
			return nil, fmt.Errorf("making the parts' secret: %w; give one with --secret-file", err)
		}
	}
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	secret := bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(secret) < MinSecret {
		return nil, fmt.Errorf("%s: the secret has %d bytes, and needs at least %d; \"head -c 24 /dev/urandom | base64\" makes one", path, len(secret), MinSecret)
	}
	return secret, nil
}

// makeSecret makes the file unless it exists. If several parts try at once, one wins, and all read its secret.
func makeSecret(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
