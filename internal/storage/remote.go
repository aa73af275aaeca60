package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ulp/iser"
	"github.com/softib/softib/internal/ulp/multipath"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/internal/ulp/srp"
	"github.com/softib/softib/verbs"
)

// A Remote is a disk that a host wants to use.
type Remote struct {
	// Devices are the host's.
	Devices []*verbs.Device
	URL     string
	// PKey is 0 for the first partition that leads to the target.
	PKey     uint16
	Patience time.Duration
}

// A location is what a URL says. An SRP target has no portal.
type location struct {
	portal, target string
	lun            scsi.LUN
}

func parseURL(text string) (location, error) {
	bad := fmt.Errorf("%q is not the URL of a disk: want srp://TARGET/LUN or iser://HOST[:PORT]/IQN/LUN", text)
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return location{}, bad
	}
	steps := strings.Split(strings.Trim(u.Path, "/"), "/")
	lun, err := strconv.ParseUint(steps[len(steps)-1], 10, 16)
	switch {
	case err != nil || lun > scsi.MaxLUN:
	case u.Scheme == "srp" && len(steps) == 1 && u.Port() == "":
		return location{"", u.Host, scsi.LUN(lun)}, nil
	case u.Scheme == "iser" && len(steps) <= 2:
		l := location{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), strconv.Itoa(iser.Port))), iqnPrefix + u.Hostname(), scsi.LUN(lun)}
		if len(steps) == 2 {
			l.target = steps[0]
		}
		return l, nil
	}
	return location{}, bad
}

// Open logs in on every path.
func (r Remote) Open(ctx context.Context) (*multipath.Disk, error) {
	l, err := parseURL(r.URL)
	if err != nil {
		return nil, err
	}
	find := r.iserPaths
	if l.portal == "" {
		find = r.srpPaths
	}
	return multipath.Open(ctx, multipath.Config{LUN: l.lun, Patience: r.Patience, Find: func(ctx context.Context) ([]multipath.Path, error) {
		return find(ctx, l)
	}})
}

// A Port is one port of a host.
type Port struct {
	verbs.PortInfo
	Device *verbs.Device
}

func (p Port) String() string { return fmt.Sprintf("%s:%d", p.Device.Name(), p.Number) }

func portsOf(devices []*verbs.Device) (ports []Port) {
	for _, dev := range devices {
		for _, info := range dev.Ports() {
			ports = append(ports, Port{info, dev})
		}
	}
	return ports
}

// iserPaths has one path for each port. The connection manager picks the target's port at each login.
func (r Remote) iserPaths(_ context.Context, l location) (paths []multipath.Path, _ error) {
	for _, p := range portsOf(r.Devices) {
		login := iser.Login{
			Port: p.Number, PKey: r.PKey, Portal: l.portal, Initiator: iqnPrefix + strings.ToLower(p.Device.Host()), Target: l.target, Instance: rand.Uint64(),
		}
		paths = append(paths, multipath.Path{
			Name: fmt.Sprintf("%v to %s", p, l.portal),
			Dial: func(ctx context.Context) (scsi.Session, error) { return iser.Dial(ctx, p.Device, login) },
		})
	}
	return paths, nil
}

// A Sighting is an SRP target that a port reaches.
type Sighting struct {
	From Port
	srp.Address
}

// Discover searches from each active port. It fails only if it fails from all.
func Discover(ctx context.Context, devices []*verbs.Device, pkey uint16) (list []Sighting, _ error) {
	failure := errors.New("the host has no active port")
	for _, p := range portsOf(devices) {
		if !p.Active {
			continue
		}
		addresses, err := srp.Discover(ctx, p.Device, p.Number, wire.PKey(pkey))
		if failure != nil {
			failure = err
		}
		for _, a := range addresses {
			list = append(list, Sighting{p, a})
		}
	}
	return list, failure
}

// srpPaths has one path from each port to each of the target's. A port that is down is
// expected to reach what the others do.
func (r Remote) srpPaths(ctx context.Context, l location) (paths []multipath.Path, _ error) {
	seen, err := Discover(ctx, r.Devices, r.PKey)
	if err != nil {
		return nil, err
	}
	ports, others := portsOf(r.Devices), []string{}
	for _, s := range seen {
		if s.Name != l.target {
			others = append(others, s.Name)
			continue
		}
		for _, p := range ports {
			if instance := rand.Uint64(); p.GID == s.From.GID || !p.Active {
				paths = append(paths, multipath.Path{
					Name: fmt.Sprintf("%v to %v", p, s.GID),
					Dial: func(ctx context.Context) (scsi.Session, error) {
						return srp.Dial(ctx, p.Device, p.Number, s.Address, instance)
					},
				})
			}
		}
	}
	if len(seen) == 0 {
		return nil, fmt.Errorf("no SRP target named %s answers, nor does any other: see the storage section of the fabric file", l.target)
	}
	if slices.Sort(others); paths == nil {
		return nil, fmt.Errorf("no SRP target named %s answers; those that do are %s", l.target, strings.Join(slices.Compact(others), ", "))
	}
	return paths, nil
}
