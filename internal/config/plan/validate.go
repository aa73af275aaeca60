package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A Path leads to a value in a fabric file by keys (strings) and list positions (ints).
type Path []any

// With returns a longer path.
func (p Path) With(steps ...any) Path { return slices.Concat(p, steps) }

// String returns the path in the form partitions[1].members.
func (p Path) String() string {
	var b strings.Builder
	for _, step := range p {
		if i, ok := step.(int); ok {
			fmt.Fprintf(&b, "[%d]", i)
		} else {
			fmt.Fprintf(&b, ".%v", step)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

// A Flaw is what Validate finds. Readers turn its path into a line.
type Flaw struct {
	At      Path
	Message string
}

// The first steps of paths into Fabric.Nodes and Fabric.Links, whose messages name their subject.
const (
	InNodes = "Nodes"
	InLinks = "Links"
)

func (e *Flaw) Error() string {
	if len(e.At) == 0 || e.At[0] == InNodes || e.At[0] == InLinks {
		return e.Message
	}
	return e.At.String() + ": " + e.Message
}

// Within returns the position of the node or link that the flaw is in.
func (e *Flaw) Within(list string) (int, bool) {
	if len(e.At) < 2 || e.At[0] != list {
		return 0, false
	}
	i, ok := e.At[1].(int)
	return i, ok
}

// A checker keeps the first flaw found in a fabric.
type checker struct {
	*Fabric
	found  *Flaw
	lookup *Index

	aliases      map[ib.GUID]bool // of guests too
	aliasCount   map[Endpoint]int
	selected     int    // ports that member lists have named
	unknownGUIDs []Flaw // GUIDs in member lists that no port has
}

func (c *checker) fail(at Path, format string, args ...any) {
	if c.found == nil {
		c.found = &Flaw{at, fmt.Sprintf(format, args...)}
	}
}

func (c *checker) index() *Index {
	if c.lookup == nil {
		c.lookup = NewIndex(c.Fabric)
	}
	return c.lookup
}

// Validate returns an error if the fabric could not be built: a repeated name or GUID,
// a port that does not exist or has two cables, a cable beyond its reach, more ports
// than a subnet has LIDs, or a section that names what is not there.
func (f *Fabric) Validate() error { return (&checker{Fabric: f}).checkAll() }

func (c *checker) checkAll() error {
	return c.run(slices.Concat([]func(*checker){checkNodes, checkGUIDs, checkLinks, checkSubnets}, sectionChecks)...)
}

func (c *checker) run(checks ...func(*checker)) error {
	for _, check := range checks {
		if check(c); c.found != nil {
			return c.found
		}
	}
	return nil
}

// maxName bounds a node's name: room for a host and a device.
const maxName = 128

func checkNodes(c *checker) {
	if len(c.Nodes) == 0 {
		c.fail(nil, "the fabric has no nodes")
	}
	names := make(map[string]bool, len(c.Nodes))
	for i := range c.Nodes {
		n := &c.Nodes[i]
		if err := CheckNode(n); err != nil {
			c.fail(Path{InNodes, i}, "%v", err)
		} else if names[n.Name] {
			c.fail(Path{InNodes, i}, "two nodes are named %s: rename one", n.Name)
		}
		names[n.Name] = true
	}
	for i := range c.Nodes {
		if host := c.Nodes[i].Host; names[host] {
			c.fail(Path{InNodes, i}, "%s is the name of both a host and another node: rename one", host)
		}
	}
}

// CheckNode returns what is wrong with a node, taken alone.
func CheckNode(n *Node) error {
	const maxVendorID = 1<<24 - 1
	if err := CheckName(n); err != nil {
		return err
	}
	switch {
	case n.Kind < Adapter || n.Kind > Router:
		return fmt.Errorf("%s is not an adapter, a switch or a router", n.Name)
	case n.Ports < 1 || n.Ports > MaxPorts:
		return fmt.Errorf("%s has %d ports: a node has 1 to %d", n.Name, n.Ports, MaxPorts)
	case len(n.PortGUIDs) != EndPortSlots(n):
		return fmt.Errorf("%s needs %d entries in PortGUIDs, not %d", n.Name, EndPortSlots(n), len(n.PortGUIDs))
	case len(n.Description) > maxDescription:
		return fmt.Errorf("the description of %s has %d bytes: the most is %d", n.Name, len(n.Description), maxDescription)
	case n.VendorID > maxVendorID:
		return fmt.Errorf("the vendor ID of %s does not fit in 24 bits", n.Name)
	case n.LMC > MaxLMC:
		return fmt.Errorf("the LMC of %s is %d: the most is %d", n.Name, n.LMC, MaxLMC)
	}
	return nil
}

// CheckName returns what is wrong with a node's name, host or device.
func CheckName(n *Node) error {
	if n.Host == "" && n.Device == "" {
		odd := func(r rune) bool { return r == ':' || r == '[' || r == utf8.RuneError || !unicode.IsPrint(r) }
		if n.Name == "" || len(n.Name) > maxName || strings.ContainsFunc(n.Name, odd) {
			return fmt.Errorf("%q cannot name a node: use 1 to %d printable characters with no colon or bracket", n.Name, maxName)
		}
		return nil
	}
	for _, name := range []string{n.Host, n.Device} {
		if !textfile.IsPlainName(name) {
			return fmt.Errorf("%q cannot name a host or a device: use up to 63 letters, digits, '_', '.' and '-'", name)
		}
	}
	if n.Kind != Adapter || n.Name != n.Host+"/"+n.Device {
		return fmt.Errorf("%q is in a host, so it must be an adapter named %s/%s", n.Name, n.Host, n.Device)
	}
	return nil
}

// checkGUIDs keeps node GUIDs and port GUIDs apart: real adapters use one value for both.
func checkGUIDs(c *checker) {
	nodes := make(map[ib.GUID]int, len(c.Nodes))
	ports := make(map[ib.GUID]Endpoint, len(c.Nodes))
	for i := range c.Nodes {
		n := &c.Nodes[i]
		if other, taken := nodes[n.GUID]; taken {
			c.fail(Path{InNodes, i}, "%s and %s have the same GUID %v: give one another", c.Nodes[other].Name, n.Name, n.GUID)
		} else if n.GUID == 0 {
			c.fail(Path{InNodes, i}, "%s has no GUID", n.Name)
		}
		nodes[n.GUID] = i
		for port, g := range n.PortGUIDs {
			if port == 0 && n.Kind != Switch {
				continue
			}
			e := Endpoint{i, port}
			if other, taken := ports[g]; taken {
				c.fail(Path{InNodes, i}, "%s and %s have the same port GUID %v: give one another", c.PortName(other), c.PortName(e), g)
			} else if g == 0 {
				c.fail(Path{InNodes, i}, "%s has no port GUID", c.PortName(e))
			}
			ports[g] = e
		}
	}
}

func checkLinks(c *checker) {
	first := PortOffsets(c.Fabric)
	used := make([]*Link, first[len(c.Nodes)])
	for i := range c.Links {
		l := &c.Links[i]
		if err := c.checkLink(l); err != nil {
			c.fail(Path{InLinks, i}, "%v", err)
			return
		}
		for _, e := range [...]Endpoint{l.A, l.B} {
			if earlier := used[first[e.Node]+e.Port]; earlier != nil {
				c.fail(Path{InLinks, i}, "%s has two cables, to %s and to %s: remove one",
					c.PortName(e), c.PortName(earlier.Other(e)), c.PortName(l.Other(e)))
			}
			used[first[e.Node]+e.Port] = l
		}
	}
	// A connector may have idle legs, but none that belongs to another cable.
	isSplit := func(e Endpoint) bool {
		low := e.Port - (e.Port-1)%splitLinks
		return low+splitLinks-1 <= c.Nodes[e.Node].Ports &&
			!slices.ContainsFunc(used[first[e.Node]+low:][:splitLinks], func(l *Link) bool { return l != nil && !l.Cable.Split })
	}
	for i, l := range c.Links {
		if l.Cable.Split && !isSplit(l.A) && !isSplit(l.B) {
			c.fail(Path{InLinks, i}, "neither %s nor %s can be part of a split 12x port, which is ports 1 to 3, or 4 to 6, and so on, "+
				"with split on each of their cables", c.PortName(l.A), c.PortName(l.B))
		}
	}
}

func (f *Fabric) checkLink(l *Link) error {
	for _, e := range [...]Endpoint{l.A, l.B} {
		if e.Node < 0 || e.Node >= len(f.Nodes) {
			return fmt.Errorf("a link ends at node %d, but there are %d nodes", e.Node, len(f.Nodes))
		}
		if n := &f.Nodes[e.Node]; e.Port < 1 || e.Port > n.Ports {
			return NoSuchPort(n, e.Port)
		}
	}
	var err error
	switch {
	case l.A == l.B:
		return fmt.Errorf("%s is cabled to itself", f.PortName(l.A))
	case !l.Rate.Valid():
		err = fmt.Errorf("%v is not a rate", l.Rate)
	case l.MTU != 0 && !validMTU(l.MTU):
		err = badMTU(l.MTU)
	case l.Lanes != 0 && !validLanes(l.Lanes):
		err = badLanes(l.Lanes)
	default:
		err = cmp.Or(l.Cable.Check(l.Rate), l.State.Check())
	}
	if err != nil {
		return fmt.Errorf("the link from %s to %s: %w", f.PortName(l.A), f.PortName(l.B), err)
	}
	return nil
}

// The MTUs in bytes and the numbers of data lanes that a port can have, in the order of their codes from 1.
var (
	MTUs       = []int{256, 512, 1024, 2048, 4096}
	LaneCounts = []int{1, 2, 4, 8, MaxDataLanes}
)

func validMTU(bytes int) bool   { return slices.Contains(MTUs, bytes) }
func validLanes(count int) bool { return slices.Contains(LaneCounts, count) }
func badMTU(bytes int) error    { return fmt.Errorf("%d is not an MTU: want one of %v", bytes, MTUs) }
func badLanes(count int) error {
	return fmt.Errorf("a port cannot have %d data lanes: want one of %v", count, LaneCounts)
}

func checkSubnets(c *checker) {
	for _, s := range c.Subnets() {
		if err := CheckLIDs(len(s.Switches), len(s.EndPorts)); err != nil {
			c.fail(nil, "%v", err)
		}
	}
}

// FlawAt returns err as a flaw at a path, or nil if err is nil.
func FlawAt(at Path, err error) error {
	if err == nil {
		return nil
	}
	return &Flaw{at, err.Error()}
}

// ValidateNodes is the part of Validate that tests the nodes. After it, they can be indexed.
func (f *Fabric) ValidateNodes() error { return (&checker{Fabric: f}).run(checkNodes) }

// ValidateCabling is the part of Validate that tests the nodes, their GUIDs and the links.
func (f *Fabric) ValidateCabling() error {
	return (&checker{Fabric: f}).run(checkNodes, checkGUIDs, checkLinks)
}

// ValidatePolicies is the part of Validate that tests what the managers are to do.
func (f *Fabric) ValidatePolicies() error { return (&checker{Fabric: f}).run(checkPolicies) }

// Review is like Validate, and also returns the GUIDs in member lists that no port has.
// They are allowed, since the port may come later. The message of each is the GUID.
func (f *Fabric) Review() (unknownGUIDs []Flaw, err error) {
	c := &checker{Fabric: f}
	err = c.checkAll()
	return slices.DeleteFunc(c.unknownGUIDs, func(u Flaw) bool {
		g, _ := ib.ParseGUID(u.Message) // it was listed because it is a GUID
		return c.aliases[g]
	}), err
}
