//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// NamesChanged has the names asked for again, when a program next needs them.
func (s *Supervisor) NamesChanged() {
	write := sync.OnceValues(s.writeHostsFile)
	s.hostsFile.Store(&write)
}

// writeHostsFile writes the hosts' /etc/hosts, and returns its real path.
func (s *Supervisor) writeHostsFile() (string, error) {
	var names []Name
	if s.names != nil {
		names = s.names()
	}
	machines, _ := os.ReadFile("/etc/hosts") // a machine may have none
	// Each version is a new file, because a program may still be reading the last one.
	file, err := os.CreateTemp(s.scratch, "hosts.")
	if err != nil {
		return "", err
	}
	_, err = file.Write(hostsText(names, string(machines)))
	return file.Name(), errors.Join(err, file.Chmod(0o644), file.Close())
}

// hostsText lists the fabric's names, followed by the machine's other names. A resolver returns every
// address that it finds for a name, so the machine's entries for the fabric's names must go.
func hostsText(names []Name, machines string) (text []byte) {
	ours := make(map[string]bool, len(names))
	for _, n := range names {
		text = fmt.Appendf(text, "%s\t%s\n", n.Addr, n.Name)
		ours[strings.ToLower(n.Name)] = true
	}
	for line := range strings.Lines(machines) {
		entry, _, _ := strings.Cut(line, "#")
		if words := strings.Fields(entry); len(words) > 1 {
			if others := slices.DeleteFunc(words[1:], func(name string) bool { return ours[strings.ToLower(name)] }); len(others) > 0 {
				text = fmt.Appendf(text, "%s\t%s\n", words[0], strings.Join(others, " "))
			}
		}
	}
	return text
}
