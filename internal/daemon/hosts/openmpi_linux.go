package hosts

import (
	"os"
	"slices"
	"strings"

	"github.com/softib/softib/internal/linux/vfs"
)

// openMPISettings is the file in which Debian and Ubuntu switch UCX off, so that Open MPI uses TCP.
const openMPISettings = "/etc/openmpi/openmpi-mca-params.conf"

// mountOpenMPISettings gives a host that file as a cluster with InfiniBand has it.
func mountOpenMPISettings(root vfs.Overlay) {
	if text, err := os.ReadFile(openMPISettings); err == nil {
		if allowed := allowUCX(string(text)); allowed != string(text) {
			root.Mount(openMPISettings, vfs.File(func() string { return allowed }))
		}
	}
}

// allowUCX takes UCX out of the lines that exclude components, such as "osc = ^ucx,pt2pt".
func allowUCX(settings string) string {
	var out strings.Builder
	for line := range strings.Lines(settings) {
		name, list, _ := strings.Cut(strings.Join(strings.Fields(line), ""), "=^")
		excluded := strings.Split(list, ",")
		switch i := slices.Index(excluded, "ucx"); {
		case i < 0:
			out.WriteString(line)
		case len(excluded) > 1:
			out.WriteString(name + " = ^" + strings.Join(slices.Delete(excluded, i, i+1), ",") + "\n")
		}
	}
	return out.String()
}
