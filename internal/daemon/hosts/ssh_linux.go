package hosts

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// makeCommandsDir makes a directory in scratch whose "ssh" and "scp" are this program, and returns its path.
func makeCommandsDir(scratch string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(scratch, CommandsDir)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	return dir, errors.Join(os.Symlink(self, filepath.Join(dir, "ssh")), os.Symlink(self, filepath.Join(dir, "scp")))
}

// withSSH has a program, and pdsh, find our ssh. A program with no PATH still has none.
func (svc *Service) withSSH(env []string) []string {
	for i, setting := range env {
		// A list cannot hold a directory whose path has a colon.
		if list, ok := strings.CutPrefix(setting, "PATH="); ok && !strings.Contains(svc.commands, ":") {
			others := slices.DeleteFunc(strings.Split(list, ":"), func(dir string) bool { return filepath.Base(dir) == CommandsDir })
			env[i] = "PATH=" + strings.Join(slices.Insert(others, 0, svc.commands), ":")
		}
	}
	return withMissing(env, "PDSH_RCMD_TYPE=ssh")
}
