//go:build linux

package programs

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// A machine is a paused QEMU, and the input of its monitor.
type machine struct {
	*harness.Process
	io.Writer
}

func startMachine(t *testing.T, f *harness.Fabric, host, more string) machine {
	cmd := f.On(host, strings.Fields("qemu-system-x86_64 -accel tcg -m 32 -S -nodefaults -display none -monitor stdio "+more)...)
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	return machine{cmd.Start(), input}
}

// await asks the monitor until it has printed text.
func (m machine) await(question, text string) {
	m.WaitUntil(text, func() bool {
		fmt.Fprintln(m, question)
		return strings.Contains(m.Printed(), text)
	})
}

func TestQEMUMigratesAMachine(t *testing.T) {
	harness.Require(t, "qemu-system-x86_64")
	const address, size = 8 << 20, 4 << 20
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		memory := make([]byte, size)
		rand.Read(memory)
		source := startMachine(t, f, "node1", fmt.Sprintf("-device loader,force-raw=on,addr=%d,file=%s", address, f.WriteFile("before", string(memory))))
		target := startMachine(t, f, "node3", "-incoming rdma:node3:4444")
		target.WaitUntil("it listens", func() bool { return strings.Contains(f.Softib("connections", "node3").Output(), "listening") })
		fmt.Fprintln(source, "migrate rdma:node3:4444")
		source.await("info migrate", "Migration status: completed")
		target.await("info migrate", "Migration status: completed")
		fmt.Fprintf(target, "pmemsave %d %d after\nquit\n", address, size)
		fmt.Fprintln(source, "quit")
		source.Output()
		target.Output()
		if got, err := os.ReadFile(filepath.Join(f.Work, "after")); err != nil || string(got) != string(memory) {
			t.Errorf("the machine's memory has changed: %v", err)
		}
		crossed(t, f, "node3", size)
	})
}
