//go:build linux

package supervisor

import "os"

// CheckProvider looks for the part of libibverbs that drives our adapters.
func CheckProvider() Finding {
	f := Finding{Name: "libibverbs"}
	for _, prefix := range []string{os.Getenv("CONDA_PREFIX"), "", "/usr/local"} {
		path := prefix + "/etc/libibverbs.d/rxe.driver"
		if _, err := os.Stat(path); err == nil {
			f.OK, f.Detail = true, "its rxe provider is listed in "+path
			return f
		}
	}
	f.Detail = "its rxe provider is not installed, so verbs programs will find no device"
	f.Remedy = "install ibverbs-providers (Debian, Ubuntu), libibverbs (Fedora, RHEL) or rdma-core (conda-forge)"
	return f
}
