//go:build linux

package sockets

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
)

func TestLimitsOfRDS(t *testing.T) {
	f := harness.Up(t, harness.Config{})
	script := filepath.Join(harness.Root(), "test", "sockets", "testdata", "limits.py")
	run := func(t *testing.T, host, name string, numbers ...any) *harness.Cmd {
		return f.With(t).On(host, append([]string{"/usr/bin/python3", script, name}, strings.Fields(fmt.Sprint(numbers...))...)...)
	}
	run(t, "node1", "datagram", limitstest.Most("An RDS datagram", "1 MiB")).Output()
	run(t, "node1", "buffers", limitstest.Most("An RDS socket's buffers", "64 MiB each")).Output()

	size, cookie := limitstest.Most("An RDS operation", "Less than 2 GiB"), uint64(0)
	server := run(t, "node3", "rdma_server", size).Start()
	server.WaitFor(";")
	if _, err := fmt.Sscanf(server.Printed(), "cookie %d;", &cookie); err != nil {
		t.Fatal(err)
	}
	run(t, "node1", "operation", cookie, size, limitstest.Most("An RDS operation", "32 pieces")).Output()
	t.Run("notices", func(t *testing.T) {
		harness.Long(t)
		run(t, "node1", "notices", cookie, limitstest.Most("Unread RDS_CMSG_RDMA_STATUS", "65,536")).Output()
	})
}
