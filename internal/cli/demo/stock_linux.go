package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cli/job"
	"github.com/softib/softib/internal/daemon/programs"
	"github.com/softib/softib/internal/linux/supervisor"
)

// Stock returns the workloads whose programs are installed. It returns none if ibv_rc_pingpong is
// not, or if this machine cannot run programs on a fabric.
func Stock(client *api.Client) (workloads []Workload) {
	if slices.ContainsFunc(supervisor.Check(), func(f supervisor.Finding) bool { return f.Needed && !f.OK }) || !supervisor.CheckProvider().OK {
		return nil
	}
	for _, program := range []struct{ title, line, resultsFrom string }{
		{"A stock ping-pong, across three switches", "ibv_rc_pingpong -e -c", " bytes in "},
		{"Stock perftest: bandwidth", "ib_write_bw -F -s 1048576 -n 500", "#bytes"},
	} {
		argv := strings.Fields(program.line)
		if _, err := exec.LookPath(argv[0]); err != nil {
			break
		}
		command := fmt.Sprintf("softib exec node3 -- %s &\n  $ softib exec node1 -- %[1]s node3", program.line)
		workloads = append(workloads, Workload{program.title, command, func(ctx context.Context) (string, error) {
			output, err := runPair(ctx, client, argv)
			if at := strings.Index(output, program.resultsFrom); at >= 0 && err == nil {
				output, _, _ = strings.Cut(output[strings.LastIndexByte(output[:at], '\n')+1:], "\n---")
			}
			return output, err
		}})
	}
	return workloads
}

// runPair runs a server on node3 and its client on node1, and returns what the client printed.
func runPair(ctx context.Context, client *api.Client, argv []string) (string, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	port := probe.Addr().(*net.TCPAddr).Port
	probe.Close()
	argv = append(slices.Clone(argv), "-p", strconv.Itoa(port))

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var served string
	serverEnded := make(chan error, 1)
	go func() {
		var err error
		served, err = outputOf(ctx, client, "node3", argv)
		serverEnded <- err
	}()
	for !isListening(port) {
		select {
		case err := <-serverEnded:
			return served, errors.Join(errors.New("the server ended before its client started"), err)
		case <-time.After(5 * time.Millisecond):
		}
	}
	output, err := outputOf(ctx, client, "node1", append(slices.Clone(argv), "node3"))
	if err != nil {
		return output, err
	}
	return output, <-serverEnded
}

// isListening does not connect, because these servers accept only once.
func isListening(port int) bool {
	const listening = "0A"
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table) // tcp6 may be absent
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > 3 && strings.HasSuffix(f[1], fmt.Sprintf(":%04X", port)) && f[3] == listening {
				return true
			}
		}
	}
	return false
}

// outputOf runs a program on a host until it or ctx ends, and returns all that it printed.
func outputOf(ctx context.Context, client *api.Client, host string, argv []string) (string, error) {
	req, err := (&job.Job{Host: host, Argv: argv}).Request()
	if err != nil {
		return "", err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer r.Close()
	program, err := programs.Start(ctx, client, req, [3]*os.File{os.Stdin, w, w})
	w.Close()
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { program.Signal(syscall.SIGKILL) })()
	output, _ := io.ReadAll(r) // the exit status says whether it is whole
	exit, err := program.Wait()
	if err == nil && exit != (programs.Exit{}) {
		err = fmt.Errorf("%s failed on %s", argv[0], host)
	}
	return string(output), err
}
