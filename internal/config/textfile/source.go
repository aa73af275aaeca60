package textfile

import (
	"errors"
	"os"
	"path/filepath"
)

// MaxNesting is how deep files may name files.
const MaxNesting = 8

// A Source is a file being read.
type Source struct {
	Name   string
	OnDisk bool // whether it may name other files
	Depth  int  // of imports
}

// Sibling returns the path of a file that this one names.
func (s Source) Sibling(name string) (string, error) {
	if !s.OnDisk {
		return "", errors.New("only a fabric that is read from a file can name other files")
	}
	if filepath.IsAbs(name) {
		return name, nil
	}
	return filepath.Join(filepath.Dir(s.Name), name), nil
}

// ExistingPath returns the absolute path of a file that must exist.
func ExistingPath(name string) (string, error) {
	if _, err := os.Stat(name); err != nil {
		return "", err
	}
	return filepath.Abs(name)
}

// ReadText returns the decoded text of a file.
func ReadText(path string) (string, error) {
	data, err := Read(path)
	if err != nil {
		return "", err
	}
	return Decode(path, data)
}
