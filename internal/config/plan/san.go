package plan

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/textfile"
)

// A SAN is one Fibre Channel switch, with the gateways and the arrays that are cabled to it.
type SAN struct {
	Gateways []SANGateway `yaml:"gateways"`
	Arrays   []Array      `yaml:"arrays"`
	// With no Zones, every port sees every other.
	Zones []Zone `yaml:"zones"`
}

// A SANGateway is a host that offers each array as an SRP target.
type SANGateway struct {
	Name string `yaml:"name"`
	// Ports is the number of its cables to the switch. Zero means two.
	Ports int `yaml:"ports"`
	// Attach is "loop" or "e-port". Empty means "loop".
	Attach string `yaml:"attach"`
}

// UnmarshalText reads the short form, which is the name.
func (g *SANGateway) UnmarshalText(text []byte) error {
	g.Name = string(text)
	return nil
}

// An Array serves volumes on the SAN.
type Array struct {
	Name string `yaml:"name"`
	// Ports is the number of its cables to the switch. Zero means two.
	Ports int      `yaml:"ports"`
	LUNs  []Volume `yaml:"luns"`
}

// A Zone is a set of Fibre Channel ports that may talk to each other.
type Zone struct {
	Name string `yaml:"name"`
	// A member is ARRAY[:PORT], a worldwide name as eight bytes with colons, or what [Index.NodeGUIDs] reads.
	Members []string `yaml:"members"`
}

const (
	maxSANDevices = 16 // of each kind
	maxSANPorts   = 4
)

var worldwideName = lazyregexp.New(`^(?i)[0-9a-f]{2}(:[0-9a-f]{2}){7}$`)

func (s storageChecker) checkSAN(top Path, san *SAN) {
	switch gateways, arrays := len(san.Gateways), len(san.Arrays); {
	case max(gateways, arrays) > maxSANDevices:
		s.fail(top, "the switch takes at most %d gateways and %d arrays", maxSANDevices, maxSANDevices)
	case (gateways == 0 || arrays == 0) && gateways+arrays+len(san.Zones) > 0:
		s.fail(top, `a SAN needs both "gateways" and "arrays"`)
	}
	checkPorts := func(at Path, ports int) {
		if ports < 0 || ports > maxSANPorts {
			s.fail(at.With("ports"), "want 1 to %d, not %d", maxSANPorts, ports)
		}
	}
	for i, g := range san.Gateways {
		at := top.With("gateways", i)
		s.claimHost(at, g.Name)
		checkPorts(at, g.Ports)
		if !slices.Contains([]string{"", "loop", "e-port"}, g.Attach) {
			s.fail(at.With("attach"), "want loop or e-port, not %q", g.Attach)
		}
	}
	for i, a := range san.Arrays {
		at := top.With("arrays", i)
		if !textfile.IsPlainName(a.Name) || s.index().hosts[a.Name] != nil {
			s.fail(at, "%q cannot name an array: use up to 63 letters, digits, '_', '.' and '-', and no host's name", a.Name)
		}
		s.claim(at, a.Name)
		checkPorts(at, a.Ports)
		s.checkVolumes(at, a.LUNs, func(at Path, v Volume) {
			s.checkSANMembers(at.With("initiators"), v.Initiators, nil)
			if len(v.Partitions) > 0 {
				s.fail(at.With("partitions"), `an array knows no partitions: use "initiators", or zones`)
			}
		})
	}
	for i, z := range san.Zones {
		s.checkSANMembers(top.With("zones", i, "members"), z.Members, san.Arrays)
	}
}

func (s storageChecker) checkSANMembers(list Path, members []string, arrays []Array) {
	for i, member := range members {
		name, port, numbered := CutPort(member)
		if worldwideName().MatchString(member) || slices.ContainsFunc(arrays, func(a Array) bool {
			return a.Name == member || numbered && a.Name == name && port >= 1 && port <= cmp.Or(a.Ports, 2)
		}) {
			continue
		}
		if _, err := s.index().NodeGUIDs([]string{member}); err != nil {
			s.fail(list.With(i), "%v", err)
		}
	}
}
