package umad

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/engine/wire"
)

const (
	classDir   = "/sys/class/infiniband_mad"
	adapterDir = "/sys/class/infiniband"
	deviceDir  = "/dev/infiniband"
)

// A Device is one port of an adapter.
type Device struct {
	Adapter string
	Port    int
	// number is that of its umad and issm files.
	number string
}

func (d Device) String() string { return fmt.Sprintf("%s port %d", d.Adapter, d.Port) }

// ErrNoPort is the error of Find on a machine with no InfiniBand adapter.
var ErrNoPort = errors.New("this machine has no InfiniBand port")

// Find returns an InfiniBand port. An empty adapter or a negative port stands for any,
// and then one whose link is up comes first.
func Find(adapter string, port int) (Device, error) {
	paths, _ := filepath.Glob(classDir + "/umad*") // the pattern is valid
	var found []Device
	var all []string
	for _, path := range paths {
		d := Device{Adapter: readLine(path, "ibdev"), number: strings.TrimPrefix(filepath.Base(path), "umad")}
		d.Port, _ = strconv.Atoi(readLine(path, "port")) // 0 is a switch's
		dir := filepath.Join(adapterDir, d.Adapter, "ports", strconv.Itoa(d.Port))
		if readLine(dir, "link_layer") == "Ethernet" {
			continue
		}
		if all = append(all, d.String()); adapter != "" && adapter != d.Adapter || port >= 0 && port != d.Port {
			continue
		}
		if strings.Contains(readLine(dir, "phys_state"), "LinkUp") {
			return d, nil
		}
		found = append(found, d)
	}
	switch {
	case len(found) > 0:
		return found[0], nil
	case len(all) > 0:
		return Device{}, fmt.Errorf("there is no such port; there is %s", strings.Join(all, ", "))
	}
	return Device{}, ErrNoPort
}

func readLine(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name)) // what is missing matches nothing
	return strings.TrimSpace(string(text))
}

// GUID returns the port's GUID, or 0.
func (d Device) GUID() wire.GUID {
	gid, _ := netip.ParseAddr(readLine(filepath.Join(adapterDir, d.Adapter, "ports", strconv.Itoa(d.Port)), "gids/0"))
	return wire.GID(gid.As16()).GUID()
}
