package detach

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/daemon/control"
)

// logName is the usual name of the log in a fabric's directory.
const logName = "log"

// logHeading starts every log of ours. The directory may be one that the user keeps files in.
const logHeading = "# The log of a softib fabric\n"

// logPath returns where the fabric in dir logs. It passes over names that the user's files have.
func logPath(dir string) string {
	path := filepath.Join(dir, logName)
	for n := 2; isUsers(path); n++ {
		path = filepath.Join(dir, fmt.Sprintf("%s-%d", logName, n))
	}
	return path
}

// isUsers reports whether there is something at path other than a log of ours or an empty file.
func isUsers(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false // if it is there after all, opening it says what is wrong
	}
	if !info.Mode().IsRegular() {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	start := make([]byte, len(logHeading))
	n, _ := file.ReadAt(start, 0) // a short file is compared as it is
	return info.Size() > 0 && string(start[:n]) != logHeading
}

// openLog appends, because another fabric may turn out to be running there.
func openLog(dir string) (*os.File, error) {
	const keepUpTo = 1 << 20
	if err := control.MakeDir(dir); err != nil {
		return nil, err
	}
	path := logPath(dir)
	if info, err := os.Stat(path); err == nil && info.Size() > keepUpTo && !isUsers(path+".old") {
		_ = os.Rename(path, path+".old") // or else it grows
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if info, err := log.Stat(); err == nil && info.Size() == 0 {
		_, _ = log.WriteString(logHeading) // a full disk need not stop the fabric
	}
	return log, nil
}
