package savefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"testing"
)

func describe(path string) string {
	text, _ := os.ReadFile(path)
	info, err := os.Stat(path)
	if err != nil {
		return "missing"
	}
	return fmt.Sprintf("%o %s", info.Mode().Perm(), text)
}

func setUp(t *testing.T) {
	t.Chdir(t.TempDir())
	old := syscall.Umask(0o022)
	t.Cleanup(func() { syscall.Umask(old) })
	if err := errors.Join(os.WriteFile("old", []byte("old"), 0o600), os.Chmod("old", 0o664), os.Symlink("old", "link"), os.Symlink("far", "dangling")); err != nil {
		t.Fatal(err)
	}
}

func TestModesAndLinks(t *testing.T) {
	for _, c := range []struct {
		path       string
		most       fs.FileMode
		file, want string
	}{
		{"new", Public, "new", "644 text"}, {"new", Private, "new", "600 text"},
		{"old", Public, "old", "664 text"}, {"old", Private, "old", "600 text"},
		{"link", Private, "old", "600 text"}, {"dangling", Public, "far", "644 text"},
	} {
		setUp(t)
		if err := Write(c.path, []byte("text"), c.most); err != nil || describe(c.file) != c.want {
			t.Errorf("%s with %o: %s is %q, want %q: %v", c.path, c.most, c.file, describe(c.file), c.want, err)
		}
	}
	file, err := Create("link", Private)
	if err != nil || file.Close() != nil || describe("old") != "600 " {
		t.Errorf("Create leaves %q: %v", describe("old"), err)
	}
}

func TestAFailedWriteLeavesAllAsItWas(t *testing.T) {
	setUp(t)
	var usual syscall.Rlimit
	if err := errors.Join(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual), syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max})); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual) })
	for _, path := range []string{"new", "old", "link"} {
		if err := Write(path, make([]byte, 2<<20), Public); err == nil || err.Error() != path+" cannot be written: file too large" {
			t.Errorf("%s: %v", path, err)
		}
	}
	if left, _ := os.ReadDir("."); len(left) != 3 || describe("old") != "664 old" {
		t.Errorf("the folder has %v, and the old file is %.20q", left, describe("old"))
	}
}
