//go:build linux

package bench

import (
	"fmt"
	"testing"

	"github.com/softib/softib/test/harness"
)

// compiled is small and has many headers, so that path calls are a large part of its compile.
const compiled = `#include <infiniband/verbs.h>
#include <netdb.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	int n;
	struct ibv_device **list = ibv_get_device_list(&n);

	for (int i = 0; i < n; i++)
		puts(ibv_get_device_name(list[i]));
	return EXIT_SUCCESS;
}
`

// BenchmarkOrdinaryPrograms times programs that use no device, on a host and outside. It also times
// them under testdata/pass_on.c, which shows how much of the difference is the kernel's.
func BenchmarkOrdinaryPrograms(b *testing.B) {
	const python = "/usr/bin/python3" // Debian's, which has python3-numpy
	const makeRepository = "git init -q tree && cp -R /usr/include/linux /usr/include/rdma tree && git -C tree add . && " +
		"git -C tree -c user.name=bench -c user.email=bench@localhost commit -q -m headers"
	harness.Require(b, "cc", python, "git")
	passOn := harness.Compile(b, "cc", "-O2", "testdata/pass_on.c", "-pthread")
	f := harness.Up(b, harness.Config{})
	f.WriteFile("list.c", compiled)
	f.Command("sh", "-c", makeRepository).Output()
	for _, c := range []struct {
		part, name string
		times      int
		command    string
		target     target
	}{
		{"compile", "compiles", 10, "cc -O2 -o list list.c -libverbs", atMost(1.2)},
		{"numpy", "imports of numpy", 5, python + " -c 'import numpy'", atMost(1.2)},
		{"script", "short programs from a script", 500, "cat /etc/passwd", target{}},
		{"find", "runs of find /usr/include", 25, "find /usr/include -name absent", target{}},
		{"tar", "runs of tar", 30, "tar -c -f /dev/zero -C /usr/include linux", target{}},
		{"git", "runs of git status", 100, "git -C tree status --short", target{}},
	} {
		b.Run(c.part, func(b *testing.B) {
			f := f.With(b)
			script := fmt.Sprintf("for i in $(seq %d); do %s || exit; done >/dev/null", c.times, c.command)
			outside := func() float64 { return seconds(func() { f.Command("sh", "-c", script).Output() }) }
			outside() // so that the files are in the page cache
			s := inTurn(outside,
				func() float64 { return seconds(func() { f.On("node1", "sh", "-c", script).Output() }) },
				func() float64 { return seconds(func() { f.Command(passOn, "sh", "-c", script).Output() }) })
			name := fmt.Sprint(c.times, " ", c.name)
			report(b, figure{Name: name + ", on a host", Peer: "outside", Unit: "s", Target: c.target}, s[1], s[0])
			report(b, figure{Name: name + ", with bare traps", Peer: "outside", Unit: "s"}, s[2], s[0])
		})
	}
}
