package launch

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

// An SSH is a command line of OpenSSH's ssh, as far as it matters between hosts.
type SSH struct {
	// Destination is a name or an address, without the user and the port. It is empty if
	// the line is wrong or asks for no connection, which the real ssh must then answer.
	Destination string
	Command     []string
	// Terminal counts the requests for one. It is negative if one is forbidden.
	Terminal                       int
	NoInput, NoCommand, Background bool
	// Unsupported is an option that only a real server could honour.
	Unsupported string

	hostName string
	// local is set by the options that only print something.
	local bool
}

// The letters of ssh's options, from ssh(1).
const (
	sshSwitches = "1246AaCfGgKkMNnqsTtVvXxYy"
	sshValued   = "BbcDEeFIiJLlmOoPpQRSWw"
)

// ParseSSH reads ssh's arguments. As there, options may come before and after the destination.
func ParseSSH(args []string) (s SSH) {
	rest, ended := s.readOptions(args)
	if len(rest) == 0 {
		return SSH{}
	}
	destination := rest[0]
	if s.Command = rest[1:]; !ended {
		s.Command, _ = s.readOptions(s.Command)
	}
	if s.local {
		return SSH{}
	}
	if uri, err := url.Parse(destination); err == nil && uri.Scheme == "ssh" {
		destination = uri.Hostname()
	}
	destination = destination[strings.LastIndexByte(destination, '@')+1:]
	s.Destination = strings.ReplaceAll(cmp.Or(s.hostName, "%h"), "%h", destination)
	return s
}

// SCPRemotes returns the destination of each argument of scp that has the form of a remote file, such as "me@node2:data".
func SCPRemotes(args []string) (remotes []SSH) {
	for _, arg := range args {
		destination, _, isRemote := strings.Cut(arg, ":")
		if uri, err := url.Parse(arg); err == nil && uri.Scheme == "scp" && uri.Host != "" {
			destination = uri.Hostname()
		}
		if isRemote && !strings.Contains(destination, "/") {
			remotes = append(remotes, ParseSSH([]string{"--", destination}))
		}
	}
	return remotes
}

// readOptions returns what follows the options, and whether "--" ended them.
func (s *SSH) readOptions(args []string) (rest []string, ended bool) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		letters := args[0][1:]
		if args = args[1:]; letters == "-" {
			return args, true
		}
		for letters != "" {
			letter := letters[:1]
			switch letters = letters[1:]; {
			case strings.Contains(sshSwitches, letter):
				s.take(letter, "")
			case !strings.Contains(sshValued, letter), letters == "" && len(args) == 0:
				s.local = true
			case letters != "":
				s.take(letter, letters)
				letters = ""
			default:
				s.take(letter, args[0])
				args = args[1:]
			}
		}
	}
	return args, false
}

// take ignores the options about keys, users, ports, ciphers and jumps, since hosts need none of those.
func (s *SSH) take(letter, value string) {
	switch letter {
	case "n":
		s.NoInput = true
	case "f":
		s.NoInput, s.Background = true, true
	case "N":
		s.NoCommand = true
	case "t":
		s.Terminal = max(s.Terminal, 0) + 1
	case "T":
		s.Terminal = -1
	case "G", "Q", "V":
		s.local = true
	case "D", "L", "O", "R", "s", "W", "w":
		s.Unsupported = "-" + letter
	case "o":
		s.takeSetting(value)
	}
}

// takeSetting reads a line of ssh_config(5).
func (s *SSH) takeSetting(line string) {
	words := append(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t=\"", r) }), "", "")
	name, value := strings.ToLower(words[0]), words[1]
	switch name {
	case "hostname":
		s.hostName = cmp.Or(s.hostName, value)
	case "localforward", "remoteforward", "dynamicforward", "remotecommand":
		if !strings.EqualFold(value, "none") {
			s.Unsupported = "-o " + line
		}
	}
	for _, letter := range sshSettings[name+"="+strings.ToLower(value)] {
		s.take(string(letter), "")
	}
}

// sshSettings are the settings that mean the same as some switches.
var sshSettings = map[string]string{
	"stdinnull=yes": "n", "forkafterauthentication=yes": "f", "sessiontype=none": "N",
	"requesttty=yes": "t", "requesttty=force": "tt", "requesttty=no": "T",
}

// Host returns the host that the destination stands for on the host own, or false if it is no host of the fabric.
func (s *SSH) Host(own string, fabric []Host) (Host, bool) {
	name := s.Destination
	if slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, name) {
		name = own
	}
	return newDirectory(fabric).find(name)
}

// Argv returns the shell that runs the command, as a server starts it.
func (s *SSH) Argv() []string {
	shell := os.Getenv("SHELL")
	if shell == "" {
		bash, _ := exec.LookPath("bash") // most accounts have it, and commands count on that
		shell = cmp.Or(bash, "/bin/sh")
	}
	if len(s.Command) == 0 {
		return []string{shell}
	}
	argv := []string{shell, "-c", strings.Join(s.Command, " ")}
	if s.Background {
		return append([]string{"/bin/sh", "-c", `"$@" &`, "sh"}, argv...)
	}
	return argv
}

// loginVariables are those that a login has, or that a cluster's profile would set to find programs.
// A job that counts on any other variable to follow it fails here as it does on the cluster.
var loginVariables = []string{
	"HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_RUNTIME_DIR", "PATH", "LD_LIBRARY_PATH",
}

// LoginEnv returns the whole environment of a command that ssh starts from one host on another.
func LoginEnv(from, to Host) []string {
	const clientPort, serverPort = 49152, 22
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return !slices.ContainsFunc(loginVariables, func(pattern string) bool {
			matches, _ := path.Match(pattern, name) // the patterns are well formed
			return matches
		})
	})
	return append(env,
		fmt.Sprintf("SSH_CLIENT=%s %d %d", from.Address, clientPort, serverPort),
		fmt.Sprintf("SSH_CONNECTION=%s %d %s %d", from.Address, clientPort, to.Address, serverPort))
}
