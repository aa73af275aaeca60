//go:build linux

package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const nobody = 65534

// A Config describes a test's fabric. The zero value is the default fabric, run as the test's user.
type Config struct {
	// File is the path of a fabric file, and Text is the content of one.
	File, Text string
	// Model, if set, is that of all adapters.
	Model string
	// Binary, if set, is the path of another softib than the one under test.
	Binary string
	// Args are more arguments for "softib up".
	Args []string
	// Env holds NAME=VALUE settings for every command.
	Env []string
	// Unprivileged runs every command as uid 65534, if the test runs as root.
	Unprivileged bool
	// UID, if set, is used in place of 65534.
	UID uint32
}

// A Fabric is a private instance of softib.
type Fabric struct {
	// Dir is its SOFTIB_DIR, and Work the working directory of its commands.
	Dir, Work string
	// Daemon is "softib up", once Up has started it.
	Daemon *Process

	t      testing.TB
	config Config
}

// New prepares directories for a fabric, and starts nothing. It is for "softib run" and the like.
func New(t testing.TB, config Config) *Fabric {
	t.Helper()
	work := TempDir(t)
	f := &Fabric{Dir: filepath.Join(work, "instance"), Work: work, t: t, config: config}
	if f.dropsRoot() {
		check(t, os.Chown(work, int(f.uid()), nobody))
	}
	if config.Text != "" {
		f.config.File = f.WriteFile("fabric.yaml", config.Text)
	}
	return f
}

// Up starts a fabric, waits for its subnet, and ends it with the test.
func Up(t testing.TB, config Config) *Fabric {
	t.Helper()
	f := New(t, config)
	args := slices.Concat([]string{"up"}, strings.Fields(os.Getenv("SOFTIB_TEST_FLAGS")), config.Args)
	if config.Model != "" {
		args = append(args, "--adapter", config.Model)
	}
	if f.config.File != "" {
		file, err := filepath.Abs(f.config.File)
		check(t, err)
		args = append(args, "-f", file)
	}
	f.Daemon = f.Softib(args...).Start()
	f.Daemon.WaitFor(" is up")
	t.Cleanup(f.stop)
	return f
}

// stop fails the test if the fabric crashed, or does not end cleanly. A test may have killed it.
func (f *Fabric) stop() {
	f.Daemon.Signal(syscall.SIGTERM)
	if r := f.Daemon.Wait(); r.Status != 0 && r.Status != 128+int(syscall.SIGKILL) {
		f.t.Errorf("softib up: %s", r)
	} else if f.t.Failed() {
		f.t.Logf("softib up: %s", r)
	}
}

// With returns the same fabric for use in a subtest.
func (f *Fabric) With(t testing.TB) *Fabric {
	sub := *f
	sub.t = t
	return &sub
}

func (f *Fabric) dropsRoot() bool { return f.config.Unprivileged && os.Geteuid() == 0 }

func (f *Fabric) uid() uint32 { return cmp.Or(f.config.UID, nobody) }

// WriteFile puts a file in the working directory and returns its path.
func (f *Fabric) WriteFile(name, text string) string {
	f.t.Helper()
	path := filepath.Join(f.Work, name)
	check(f.t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Command prepares a program that runs as the fabric's user, on no host, with softib in its path.
func (f *Fabric) Command(name string, args ...string) *Cmd {
	f.t.Helper()
	cmd := Command(f.t, name, args...)
	cmd.Dir = f.Work
	cmd.Setenv("SOFTIB_DIR="+f.Dir, "PATH="+filepath.Dir(Binary(f.t))+":"+os.Getenv("PATH"))
	if f.dropsRoot() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: f.uid(), Gid: nobody}
		cmd.Setenv("HOME="+f.Work, "USER=nobody", "LOGNAME=nobody", "XDG_RUNTIME_DIR=")
	}
	return cmd.Setenv(f.config.Env...)
}

// Softib prepares a softib command that talks to this fabric.
func (f *Fabric) Softib(args ...string) *Cmd {
	f.t.Helper()
	return f.Command(cmp.Or(f.config.Binary, Binary(f.t)), args...)
}

// On prepares a program that runs on a host. The program must be installed.
func (f *Fabric) On(host string, argv ...string) *Cmd {
	f.t.Helper()
	if argv[0] != "softib" {
		Require(f.t, argv[0])
	}
	return f.Softib(append([]string{"exec", host, "--"}, argv...)...)
}

// StartPair starts a program that takes "-p PORT [SERVER]", as perftest and the
// ping-pongs do: first as the server, and then, once that listens, as the client.
func (f *Fabric) StartPair(serverHost, clientHost string, argv ...string) (server, client *Process) {
	f.t.Helper()
	port := FreePort(f.t)
	argv = append(slices.Clone(argv), "-p", strconv.Itoa(port))
	server = f.On(serverHost, argv...).Start()
	server.WaitListening(port)
	return server, f.On(clientHost, append(argv, serverHost)...).Start()
}

// Pair is StartPair that requires both to succeed, and returns their standard output.
func (f *Fabric) Pair(serverHost, clientHost string, argv ...string) (server, client string) {
	f.t.Helper()
	s, c := f.StartPair(serverHost, clientHost, argv...)
	if r := c.Wait(); r.Status != 0 {
		f.t.Fatalf("%s: %s--- the server\n%s", c.cmd, r, s.Printed())
	}
	return s.Output(), c.Output()
}
