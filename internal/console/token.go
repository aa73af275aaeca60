package console

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// LoadToken returns the token in a file, which it makes if it is missing. The empty path gives a new token.
func LoadToken(path string) (string, error) {
	const minLength = 16
	token := rand.Text()
	if path == "" {
		return token, nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return token, os.WriteFile(path, []byte(token+"\n"), 0o600)
	} else if err != nil {
		return "", err
	}
	token = strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if len(token) < minLength || strings.Trim(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/=") != "" {
		return "", fmt.Errorf("%s: a token is one word of at least %d letters and digits; remove the file to get a new one", path, minLength)
	}
	return token, nil
}
