package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
)

// A Host is what stands between a program and the link. Its short form is a profile's name,
// and the other fields replace that profile's.
type Host struct {
	Profile string `yaml:"profile"`
	// Bus is the payload that the adapter's bus carries, in MB/s: each way, unless it is
	// shared. 0 is no limit.
	Bus       float64 `yaml:"bus"`
	SharedBus bool    `yaml:"shared-bus"`
	// Overhead is the processor's time to send one message, and again to receive one.
	Overhead time.Duration `yaml:"overhead"`
	// Latency is the adapter's, at each end. It keeps nothing busy.
	Latency time.Duration `yaml:"latency"`
	// NVLink is the payload that each rank can send to the others in its host, in MB/s. 0 is no limit.
	NVLink        float64       `yaml:"nvlink"`
	NVLinkLatency time.Duration `yaml:"nvlink-latency"`
}

// profiles are parameters, chosen to agree with what hosts of each age measured.
// NVLink is 80 % of the nominal rate of a V100, an A100, an H100 and a B200. Older hosts copy at the rate of their bus.
var profiles = map[string]Host{
	"ideal": {},
	"pci-x": {Bus: 850, SharedBus: true, Overhead: 700, Latency: 1700, NVLink: 850, NVLinkLatency: 600},
	"pcie1": {Bus: 1350, Overhead: 500, Latency: 1200, NVLink: 1350, NVLinkLatency: 600},
	"pcie2": {Bus: 3200, Overhead: 160, Latency: 385, NVLink: 3200, NVLinkLatency: 600},
	"pcie3": {Bus: 12500, Overhead: 100, Latency: 350, NVLink: 120000, NVLinkLatency: 600},
	"pcie4": {Bus: 25000, Overhead: 80, Latency: 350, NVLink: 240000, NVLinkLatency: 600},
	"pcie5": {Bus: 50000, Overhead: 60, Latency: 350, NVLink: 360000, NVLinkLatency: 600},
	"pcie6": {Bus: 100000, Overhead: 50, Latency: 350, NVLink: 720000, NVLinkLatency: 600},
}

// UnmarshalText reads the short form.
func (h *Host) UnmarshalText(text []byte) error {
	*h = Host{Profile: string(text)}
	_, err := h.resolved()
	return err
}

func (h Host) resolved() (Host, error) {
	name := strings.ToLower(cmp.Or(h.Profile, "ideal"))
	p, ok := profiles[name]
	if !ok {
		return h, fmt.Errorf("%s is not a host profile; %s", textfile.Quote(h.Profile), yamlfile.Suggest(name, slices.Sorted(maps.Keys(profiles))))
	}
	return Host{
		name, cmp.Or(h.Bus, p.Bus), h.SharedBus || p.SharedBus, cmp.Or(h.Overhead, p.Overhead), cmp.Or(h.Latency, p.Latency),
		cmp.Or(h.NVLink, p.NVLink), cmp.Or(h.NVLinkLatency, p.NVLinkLatency),
	}, nil
}
