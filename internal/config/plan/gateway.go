package plan

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// LANName is the name by which programs run on the far side of the gateways.
const LANName = "lan"

// A Gateway joins the fabric to an Ethernet LAN. All gateways are on one LAN, and one is active.
type Gateway struct {
	// Name is that of an adapter that belongs to no host.
	Name string `yaml:"name"`
	// In is the switch that the gateway is built into, if any. A fabric file then need not
	// list the adapter: the switch gets one more port for it.
	In string `yaml:"in"`
	// Links is the number of Ethernet cables in its bundle. Zero means one.
	Links int `yaml:"links"`
	// Pulled are those of them that are pulled.
	Pulled CableSet `yaml:"pulled"`
	// Priority decides which gateway becomes active when none is. The highest wins.
	Priority uint8 `yaml:"priority"`
}

// UnmarshalText reads the short form, which is the name.
func (g *Gateway) UnmarshalText(text []byte) error {
	g.Name = string(text)
	return nil
}

// Cables returns all the gateway's Ethernet cables.
func (g *Gateway) Cables() CableSet { return 1<<max(g.Links, 1) - 1 }

// A CableSet is some of a gateway's Ethernet cables. The lowest bit is cable 1.
type CableSet uint8

// Has reports whether the set has a cable, counting from 1.
func (s CableSet) Has(cable int) bool { return s>>(cable-1)&1 != 0 }

// MarshalText writes the numbers of the cables, as in "1 3".
func (s CableSet) MarshalText() ([]byte, error) {
	var numbers []string
	for cable := 1; cable <= maxGatewayLinks; cable++ {
		if s.Has(cable) {
			numbers = append(numbers, strconv.Itoa(cable))
		}
	}
	return []byte(strings.Join(numbers, " ")), nil
}

// UnmarshalText reads what MarshalText writes.
func (s *CableSet) UnmarshalText(text []byte) error {
	*s = 0
	for number := range strings.FieldsSeq(string(text)) {
		cable, err := strconv.Atoi(number)
		if err != nil || cable < 1 || cable > maxGatewayLinks {
			return fmt.Errorf(`want numbers from 1 to %d, as in "1 3", not %q`, maxGatewayLinks, text)
		}
		*s |= 1 << (cable - 1)
	}
	return nil
}

const (
	maxVLAN         = 4094
	maxGatewayLinks = 8
)

// NodeNamed returns the index of a node, or -1.
func (f *Fabric) NodeNamed(name string) int {
	for i := range f.Nodes {
		if f.Nodes[i].Name == name {
			return i
		}
	}
	return -1
}

func checkGateways(c *checker) {
	seen := make(map[string]bool)
	for i, g := range c.Gateways {
		at, node, host := Path{"gateways", i}, c.NodeNamed(g.Name), c.NodeNamed(g.In)
		switch {
		case g.In != "" && (host < 0 || c.Nodes[host].Kind != Switch):
			c.fail(at.With("in"), "there is no switch %q", g.In)
		case node < 0 || c.Nodes[node].Kind != Adapter || c.Nodes[node].Host != "":
			c.fail(at, `%q is not in the list "adapters": add it there and cable it, or build it into a switch with "in"`, g.Name)
		case seen[g.Name]:
			c.fail(at, "%s is a gateway already", g.Name)
		case g.Links < 0 || g.Links > maxGatewayLinks:
			c.fail(at.With("links"), "want 1 to %d, not %d", maxGatewayLinks, g.Links)
		case g.Pulled&^g.Cables() != 0:
			c.fail(at.With("pulled"), "the cables of %s are 1 to %d", g.Name, max(g.Links, 1))
		case c.index().hosts[LANName] != nil:
			c.fail(at, "a fabric with a gateway cannot have a host named %s, which is the name of its far side", LANName)
		}
		seen[g.Name] = true
	}
	owners := make(map[uint16]string)
	for i, p := range c.Partitions {
		at := Path{"partitions", i, "vlan"}
		if c.atMost(at, uint64(p.VLAN), maxVLAN); p.VLAN != 0 && owners[p.VLAN] != "" {
			c.fail(at, "VLAN %d is already that of partition %s", p.VLAN, owners[p.VLAN])
		}
		owners[p.VLAN] = cmp.Or(p.Name, p.PKey.String())
	}
}
