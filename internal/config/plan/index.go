package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/internal/ib"
)

// An Index finds nodes by name and cables by port. It describes the fabric as it was
// when the index was made, and is safe for concurrent use.
type Index struct {
	fabric  *Fabric
	names   map[string]int
	hosts   map[string][]int
	aliases map[string][]int // descriptions, and host names without their domain
	guids   map[ib.GUID]Endpoint
	guests  map[string]ib.GUID
	first   []int // where each node's ports start in links
	links   []int // one more than the link at each port, or 0
}

// NewIndex indexes a valid fabric.
func NewIndex(f *Fabric) *Index {
	x := &Index{
		fabric:  f,
		names:   make(map[string]int, len(f.Nodes)),
		hosts:   make(map[string][]int),
		aliases: make(map[string][]int, len(f.Nodes)),
		guids:   make(map[ib.GUID]Endpoint, len(f.Nodes)),
		first:   PortOffsets(f),
	}
	for i := range f.Nodes {
		x.addNode(i, &f.Nodes[i])
	}
	x.guests = make(map[string]ib.GUID, len(f.Guests))
	for _, g := range f.AllGuests() {
		x.guests[g.Name] = g.PortGUID()
	}
	x.links = make([]int, x.first[len(f.Nodes)])
	for i, l := range f.Links {
		x.links[x.first[l.A.Node]+l.A.Port] = i + 1
		x.links[x.first[l.B.Node]+l.B.Port] = i + 1
	}
	return x
}

// PortOffsets lays the ports of all nodes end to end. The last entry is their number.
func PortOffsets(f *Fabric) []int {
	first := make([]int, len(f.Nodes)+1)
	for i := range f.Nodes {
		first[i+1] = first[i] + f.Nodes[i].Ports + 1
	}
	return first
}

func (x *Index) addNode(i int, n *Node) {
	x.names[n.Name] = i
	if n.Host != "" {
		x.hosts[n.Host] = append(x.hosts[n.Host], i)
	}
	if short, _, dotted := strings.Cut(n.Host, "."); dotted {
		x.aliases[short] = append(x.aliases[short], i)
	}
	if description := strings.TrimSpace(n.Description); description != "" {
		x.aliases[description] = append(x.aliases[description], i)
	}
	x.guids[n.GUID] = Endpoint{Node: i}
	for port, g := range n.PortGUIDs {
		if g != 0 {
			x.guids[g] = Endpoint{i, port}
		}
	}
}

// Nodes returns what a name stands for: one node, or all adapters of a host. The name
// is a node's or a host's, a node or port GUID, or a description that only one has.
func (x *Index) Nodes(name string) ([]int, error) {
	if i, ok := x.names[name]; ok {
		return []int{i}, nil
	}
	if adapters := x.hosts[name]; adapters != nil {
		return append([]int(nil), adapters...), nil
	}
	if e, ok := x.byGUIDText(name); ok {
		return []int{e.Node}, nil
	}
	matches := x.aliases[name]
	if len(matches) == 0 {
		return nil, x.unknown(name)
	}
	first := &x.fabric.Nodes[matches[0]]
	for _, i := range matches[1:] {
		if n := &x.fabric.Nodes[i]; n.Host == "" || n.Host != first.Host {
			return nil, fmt.Errorf("%q fits %d nodes, such as %s and %s: give a name or a GUID", name, len(matches), first.Name, n.Name)
		}
	}
	return append([]int(nil), matches...), nil
}

// unknown says that a name fits nothing, and what may have been meant.
func (x *Index) unknown(name string) error {
	if colon := strings.LastIndexByte(name, ':'); colon > 0 && (x.hosts[name[:colon]] != nil || x.has(name[:colon])) {
		return unknownName{x, name, fmt.Sprintf(": %q is not a port number", name[colon+1:])}
	}
	return unknownName{x, name, ""}
}

func (x *Index) has(name string) bool {
	_, ok := x.names[name]
	return ok
}

// An unknownName looks for the nearest name only when it is shown, since callers try names.
type unknownName struct {
	index      *Index
	name, hint string
}

func (e unknownName) Error() string {
	if e.hint == "" {
		var names []string
		for _, n := range e.index.fabric.Nodes {
			names = append(names, cmp.Or(n.Host, n.Name))
		}
		if nearest := yamlfile.Nearest(e.name, names); nearest != "" {
			e.hint = ": did you mean " + nearest + "?"
		}
	}
	return fmt.Sprintf("there is no host, switch or GUID %q in the fabric%s", e.name, e.hint)
}

func (x *Index) byGUIDText(name string) (Endpoint, bool) {
	g, err := ib.ParseGUID(name)
	e, ok := x.guids[g]
	return e, ok && err == nil
}

// Node is like [Index.Nodes], but it is an error if a host has several adapters.
func (x *Index) Node(name string) (int, error) {
	nodes, err := x.Nodes(name)
	if err != nil {
		return 0, err
	}
	if len(nodes) > 1 {
		return 0, fmt.Errorf("%s has %d adapters: name one, such as %s", name, len(nodes), x.fabric.Nodes[nodes[0]].Name)
	}
	return nodes[0], nil
}

// Ports resolves NODE[:PORT]. With a port, or a port's own GUID, it returns that port,
// cabled or not. Without, it returns each cabled port of the node or host.
func (x *Index) Ports(spec string) ([]Endpoint, error) {
	nodes, err := x.Nodes(spec)
	if err != nil {
		name, port, ok := CutPort(spec)
		if !ok {
			return nil, err
		}
		return x.numberedPort(name, port)
	}
	if e, ok := x.byGUIDText(spec); ok && e.Node == nodes[0] && e.Port != 0 {
		return []Endpoint{e}, nil
	}
	var ports []Endpoint
	for _, i := range nodes {
		for port := 1; port <= x.fabric.Nodes[i].Ports; port++ {
			if _, cabled := x.LinkAt(Endpoint{i, port}); cabled {
				ports = append(ports, Endpoint{i, port})
			}
		}
	}
	if len(ports) == 0 {
		return nil, fmt.Errorf("%s has no cable", spec)
	}
	return ports, nil
}

func (x *Index) numberedPort(name string, port int) ([]Endpoint, error) {
	i, err := x.Node(name)
	if err != nil {
		return nil, err
	}
	if n := &x.fabric.Nodes[i]; port < 1 || port > n.Ports {
		return nil, NoSuchPort(n, port)
	}
	return []Endpoint{{i, port}}, nil
}

// NoSuchPort returns the error for a port number that a node does not have.
func NoSuchPort(n *Node, port int) error {
	return fmt.Errorf("%s has no port %d: its ports are 1 to %d", n.Name, port, n.Ports)
}

// CutPort splits NODE:PORT.
func CutPort(spec string) (name string, port int, ok bool) {
	colon := strings.LastIndexByte(spec, ':')
	port, err := strconv.Atoi(spec[colon+1:])
	if colon < 0 || err != nil {
		return spec, 0, false
	}
	return spec[:colon], port, true
}

// LinkAt returns the index in Fabric.Links of the cable at a port.
func (x *Index) LinkAt(e Endpoint) (int, bool) {
	if e.Node < 0 || e.Node >= len(x.first)-1 || e.Port < 0 || e.Port >= x.first[e.Node+1]-x.first[e.Node] {
		return 0, false
	}
	i := x.links[x.first[e.Node]+e.Port]
	return max(i-1, 0), i != 0
}

// Peer returns the port at the other end of a port's cable.
func (x *Index) Peer(e Endpoint) (Endpoint, bool) {
	i, ok := x.LinkAt(e)
	if !ok {
		return Endpoint{}, false
	}
	return x.fabric.Links[i].Other(e), true
}

// ByGUID returns the port that has a GUID. For a node's own GUID, the port is 0.
func (x *Index) ByGUID(g ib.GUID) (Endpoint, bool) {
	e, ok := x.guids[g]
	return e, ok
}

// Described returns the nodes that have a description, or whose host has that name before its domain.
func (x *Index) Described(description string) []int { return slices.Clone(x.aliases[description]) }

// IsHost reports whether a name is that of a host or a guest.
func (x *Index) IsHost(name string) bool { return x.hosts[name] != nil || x.guests[name] != 0 }

// HasHost reports whether a name is that of a host with adapters of its own.
func (x *Index) HasHost(name string) bool { return x.hosts[name] != nil }

// HostOf returns the name of the host that has the port NODE[:PORT], or "".
func (x *Index) HostOf(spec string) string {
	at, err := x.AnyEndPort(spec)
	if err != nil {
		return ""
	}
	return x.fabric.Nodes[at.Node].Host
}
