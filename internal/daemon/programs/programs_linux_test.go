package programs

import (
	"bufio"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/hosts"
	"github.com/softib/softib/internal/daemon/service/servicetest"
)

func start(t *testing.T) (*api.Client, *hosts.Service) {
	env := servicetest.Env(t, "")
	machines, err := hosts.Start(env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { machines.Close() })
	env.API.Provide(New(env, machines, nil))
	return servicetest.Serve(t, env), machines
}

func request(host string, args ...string) Request {
	return Request{Host: host, Args: RawStrings(args), Env: RawStrings(os.Environ()), Dir: RawString("/")}
}

func TestAProgramGetsItsHostFilesAndSignals(t *testing.T) {
	client, machines := start(t)
	output, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	req := request("node2", "/bin/sh", "-c", `echo "$SOFTIB_HOST $0"; exec sleep 600`, "\xff ")
	program, err := Start(t.Context(), client, req, [standardFiles]*os.File{os.Stdin, w, w})
	if w.Close(); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "node2 \xff \n" {
		t.Errorf("it printed %q", line)
	}
	if running := machines.Programs(); len(running) != 1 || running[0].Host != "node2" {
		t.Errorf("the programs are %+v", running)
	}
	program.Signal(syscall.SIGTERM)
	if exit, err := program.Wait(); err != nil || exit.Signal != syscall.SIGTERM || len(machines.Programs()) > 0 {
		t.Errorf("it ended with %+v and %v, leaving %+v", exit, err, machines.Programs())
	}
}

func TestAMissingProgramIsNotAMissingHost(t *testing.T) {
	client, _ := start(t)
	stdio := [standardFiles]*os.File{os.Stdin, os.Stdout, os.Stderr}
	_, err := Start(t.Context(), client, request("node1", "/no/such/program"), stdio)
	if failed, ok := errors.AsType[*StartError](err); !ok || failed.Status != statusNotFound {
		t.Errorf("a missing program gives %v", err)
	}
	_, err = Start(t.Context(), client, request("node9", "true"), stdio)
	if _, isStart := errors.AsType[*StartError](err); err == nil || isStart {
		t.Errorf("a missing host gives %v", err)
	}
}
