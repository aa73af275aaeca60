//go:build linux

package network

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

// withoutNamespaces runs its arguments in a user namespace that may make no network namespace.
var withoutNamespaces = []string{"-r", "sh", "-c", `echo 0 >/proc/sys/user/max_net_namespaces && exec "$@"`, "sh"}

func TestDoctorSaysWhatToChange(t *testing.T) {
	t.Parallel()
	f := harness.Up(t, harness.Config{Unprivileged: true})
	var report struct {
		OK       bool
		Findings []struct {
			Name string
			OK   bool
		}
	}
	f.Softib("doctor", "--system", "--json").JSON(&report)
	expect(t, "the report", report.Findings[3:7], "[{seccomp true} {program memory true} {namespaces true} {TUN true}]")

	f.On("node1", harness.Binary(t), "doctor", "--system").Fails("FAILED", "already supervised", "cannot run programs")

	const remedy = "sysctl user.max_net_namespaces="
	harness.Contains(t, f.Command("unshare", append(withoutNamespaces, "softib", "doctor", "--system")...).Output(), "warning", remedy)
	f.Command("unshare", append(withoutNamespaces, "softib", "run", "--isolate", "--", "true")...).Fails("hosts cannot be isolated", remedy)
}
