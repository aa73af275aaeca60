package launch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSSHCommandLines(t *testing.T) {
	fabric := append(slices.Clone(fourHosts), Host{Name: "gpu1.hpc"}, Host{Name: "twin.a"}, Host{Name: "twin.b"})
	for line, want := range map[string]string{
		"-x node2 ls -l":                    "node2 [ls -l]",
		"-qp22 -l node3 a@b@NODE2 -n ls -n": "node2 [ls -n]",
		"-- node2 -n":                       "node2 [-n]",
		"ssh://me@node3:22 ls":              "node3 [ls]",
		"-o HostName=node4 alias":           "node4 []",
		"-o Hostname=%h.invalid node2":      " []",
		"localhost":                         "node1 []",
		"gpu1":                              "gpu1.hpc []",
		"twin":                              " []",
		"-J node2 elsewhere.invalid ls":     " [ls]",
		"-G node2":                          " []",
		"-Z node2":                          " []",
		"node2 -p":                          " []",
	} {
		s := ParseSSH(strings.Fields(line))
		host, _ := s.Host("node1", fabric)
		if got := fmt.Sprint(host.Name, " ", s.Command); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func FuzzSSHAndHostLists(f *testing.F) {
	f.Add("-tt -o RequestTTY=no me@node1 -n -- ls")
	f.Add("node[1-2,4],node3")
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Fields(text)
		if s := ParseSSH(words); len(s.Command) > 0 && !slices.Equal(s.Command, words[len(words)-len(s.Command):]) {
			t.Errorf("%q gave the command %q", text, s.Command)
		}
		if remotes := SCPRemotes(words); len(remotes) > strings.Count(text, ":") {
			t.Errorf("%q gave the remotes %v", text, remotes)
		}
		if ranks, err := Ranks(text, fourHosts); err == nil && len(ranks) == 0 {
			t.Errorf("%q gave no rank and no error", text)
		}
	})
}

func TestSSHSettingsTakeEachSeparator(t *testing.T) {
	for _, setting := range []string{"HostName=node4", "hostname node4", "HostName\tnode4", ` HostName = "node4"`} {
		if got := ParseSSH([]string{"-o", setting, "alias"}).Destination; got != "node4" {
			t.Errorf("%q leads to %q", setting, got)
		}
	}
}
