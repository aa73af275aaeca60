package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A Guest is a host that owns a virtual function of another host's adapter.
type Guest struct {
	Name string `yaml:"name"`
	// At is the physical port, as NODE[:PORT]. See [Index.EndPort].
	At string `yaml:"at"`
	// GUID may be zero. See [Guest.PortGUID].
	GUID  ib.GUID `yaml:"guid"`
	Quota Quota   `yaml:"quota"`
}

// PortGUID returns the GUID of the guest's port. If none is given it follows from the
// name, so it stays the same when the guest moves.
func (g Guest) PortGUID() ib.GUID { return cmp.Or(g.GUID, GUIDFor(g.Name+"/guest")+1) }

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
	for i, g := range c.AllGuests() {
		at := Path{"guests", i}
		if i >= len(c.Guests) {
			at = Path{"tenants"}
		}
		_, isNode := c.index().names[g.Name]
		e, err := c.index().AnyEndPort(g.At)
		switch {
		case !textfile.IsPlainName(g.Name):
			c.fail(at, "%q cannot name a guest: use up to 63 letters, digits, '_', '.' and '-'", g.Name)
		case names[g.Name] || isNode || c.index().hosts[g.Name] != nil:
			c.fail(at, "the name %s is already in use", g.Name)
		case err != nil:
			c.fail(at.With("at"), "%v", err)
		case c.Nodes[e.Node].Host == "":
			c.fail(at.With("at"), "%s is not the adapter of a host", g.At)
		default:
			c.addAlias(at, e, g.PortGUID())
		}
		names[g.Name] = true
	}
}

func checkAliases(c *checker) {
	for _, spec := range slices.Sorted(maps.Keys(c.Aliases)) {
		at := Path{"aliases", spec}
		e, err := c.index().AnyEndPort(spec)
		if err != nil {
			c.fail(at, "%v", err)
			return
		}
		for _, g := range c.Aliases[spec] {
			c.addAlias(at, e, g)
		}
	}
}

func (c *checker) addAlias(at Path, e Endpoint, g ib.GUID) {
	if c.aliases == nil {
		c.aliases, c.aliasCount = make(map[ib.GUID]bool), make(map[Endpoint]int)
	}
	if _, physical := c.index().guids[g]; physical || c.aliases[g] || g == 0 {
		c.fail(at, "the GUID %v is zero or already in use", g)
	}
	c.aliases[g] = true
	if c.aliasCount[e]++; c.aliasCount[e] > maxAliases {
		c.fail(at, "%s has room for only %d guests and aliases", c.PortName(e), maxAliases)
	}
}
