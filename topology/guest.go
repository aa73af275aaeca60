package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/softib/softib/internal/config/textfile"
)

// A Guest is a host that owns a virtual function of another host's adapter.
type Guest struct {
	Name string `yaml:"name"`
	// At is the physical port, as NODE[:PORT]. See [Index.EndPort].
	At string `yaml:"at"`
	// GUID may be zero. See [Guest.PortGUID].
	GUID  GUID  `yaml:"guid"`
	Quota Quota `yaml:"quota"`
}

// PortGUID returns the GUID of the guest's port. If none is given it follows from the
// name, so it stays the same when the guest moves.
func (g Guest) PortGUID() GUID { return cmp.Or(g.GUID, guidFor(g.Name+"/guest")+1) }

// A Quota bounds what a virtual function may create. Zero means the adapter's own limit.
type Quota struct {
	QPs     uint32 `yaml:"qps"`
	CQs     uint32 `yaml:"cqs"`
	Regions uint32 `yaml:"regions"`
}

// maxAliases is the room in a port's GUID table for guests and aliases together.
const maxAliases = 127

func checkGuests(c *checker) {
	names := make(map[string]bool)
	for i, g := range c.Guests {
		at := path{"guests", i}
		_, isNode := c.index().names[g.Name]
		e, err := c.index().EndPort(g.At)
		switch {
		case !textfile.IsPlainName(g.Name):
			c.fail(at, "%q cannot name a guest: use up to 63 letters, digits, '_', '.' and '-'", g.Name)
		case names[g.Name] || isNode || c.index().hosts[g.Name] != nil:
			c.fail(at, "the name %s is already in use", g.Name)
		case err != nil:
			c.fail(at.with("at"), "%v", err)
		case c.Nodes[e.Node].Host == "":
			c.fail(at.with("at"), "%s is not the adapter of a host", g.At)
		default:
			c.addAlias(at, e, g.PortGUID())
		}
		names[g.Name] = true
	}
}

func checkAliases(c *checker) {
	for _, spec := range slices.Sorted(maps.Keys(c.Aliases)) {
		at := path{"aliases", spec}
		e, err := c.index().EndPort(spec)
		if err != nil {
			c.fail(at, "%v", err)
			return
		}
		for _, g := range c.Aliases[spec] {
			c.addAlias(at, e, g)
		}
	}
}

func (c *checker) addAlias(at path, e Endpoint, g GUID) {
	if c.aliases == nil {
		c.aliases, c.aliasCount = make(map[GUID]bool), make(map[Endpoint]int)
	}
	if _, physical := c.index().guids[g]; physical || c.aliases[g] || g == 0 {
		c.fail(at, "the GUID %v is zero or already in use", g)
	}
	c.aliases[g] = true
	if c.aliasCount[e]++; c.aliasCount[e] > maxAliases {
		c.fail(at, "%s has room for only %d guests and aliases", c.PortName(e), maxAliases)
	}
}
