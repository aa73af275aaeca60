//go:build linux

package ports

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const python = "/usr/bin/python3"

// A scene is a fabric and one port.
type scene struct {
	*harness.Fabric
	t    *testing.T
	port int
}

func newScene(t *testing.T, f *harness.Fabric) scene { return scene{f.With(t), t, harness.FreePort(t)} }

// An agent is testdata/agent.py, which makes the socket calls that a test dictates.
type agent struct {
	t       *testing.T
	where   string
	process *harness.Process
	in      io.WriteCloser
	pipe    *os.File
	out     *bufio.Reader
}

// outside, in place of a host, runs an agent outside softib.
const outside = "outside"

func (s scene) agent(host string) *agent {
	s.t.Helper()
	return s.agentBy(host, func(args ...string) *harness.Cmd {
		if host == outside {
			return s.Command(args[0], args[1:]...)
		}
		return s.On(host, args...)
	})
}

func (s scene) agentBy(where string, command func(...string) *harness.Cmd) *agent {
	s.t.Helper()
	script, err := os.ReadFile("testdata/agent.py")
	check(s.t, err)
	cmd := command(python, "-c", string(script), strconv.Itoa(s.port))
	a := &agent{t: s.t, where: where}
	a.in, err = cmd.StdinPipe()
	check(s.t, err)
	reader, writer, err := os.Pipe()
	check(s.t, err)
	defer writer.Close()
	cmd.Stdout = writer
	a.process, a.pipe, a.out = cmd.Start(), reader, bufio.NewReader(reader)
	s.t.Cleanup(func() { reader.Close() })
	return a
}

func (a *agent) eval(expression string) string {
	a.t.Helper()
	fmt.Fprintln(a.in, expression)
	check(a.t, a.pipe.SetReadDeadline(time.Now().Add(harness.Patience)))
	line, err := a.out.ReadString('\n')
	if err != nil {
		a.t.Fatalf("%s: %s: %v\n%s", a.where, expression, err, a.process.Printed())
	}
	return strings.TrimSpace(line)
}

func (a *agent) want(expression, want string) {
	a.t.Helper()
	if got := a.eval(expression); got != want {
		a.t.Errorf("%s: %s gave %q, want %q", a.where, expression, got, want)
	}
}

// reaches checks only which host answers.
func (a *agent) reaches(expression, host string) {
	a.t.Helper()
	if got := a.eval(expression); !strings.HasPrefix(got, host+" ") {
		a.t.Errorf("%s: %s gave %q, want an answer from %s", a.where, expression, got, host)
	}
}

func (a *agent) exit() {
	a.t.Helper()
	a.in.Close()
	a.process.Output()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
