package sheet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

// A plug is one end of a cable, once its cells are read.
type plug struct {
	// device is a switch, a chip of a director, or a host.
	device string
	port
}

// A device is what the rows together say of a switch or a host.
type device struct {
	name string
	// real is its node in the built fabric, or -1.
	real int
	// hasHost is set if it has a cable to a host of the built fabric.
	isHost, hasHost bool
	cables, highest int
}

type builder struct {
	built *plan.Fabric
	index *plan.Index
	// known has the nodes of the built fabric, by each spelling of their names, or -1 where several have it.
	known map[string]int
	// adapters counts those of each host of the built fabric.
	adapters map[string]int
	devices  map[string]*device

	fabric *plan.Fabric
	nodes  map[string]int
	cabled map[plan.Endpoint]cabledBy
}

// cabledBy is the far end of a port, and the row that says so.
type cabledBy struct {
	far plan.Endpoint
	row *Row
}

// Fabric makes the fabric that some rows describe, to be compared with a built one. It has no GUIDs and no rates. A sheet does not
// say which devices are hosts, so that is taken from the built fabric where it has them. A cable may have a row from each end.
func Fabric(rows []Row, built *plan.Fabric) (*plan.Fabric, error) {
	b := &builder{
		built: built, index: plan.NewIndex(built), known: map[string]int{}, adapters: map[string]int{}, devices: map[string]*device{},
		fabric: new(plan.Fabric), nodes: map[string]int{}, cabled: map[plan.Endpoint]cabledBy{},
	}
	b.learnNames()
	plugs := make([][2]plug, len(rows))
	for i, row := range rows {
		for k, e := range row.ends {
			var err error
			if plugs[i][k], err = b.read(e); err != nil {
				return nil, row.errorf("%v", err)
			}
		}
		for k, p := range plugs[i] {
			b.note(p, plugs[i][1-k], row.ends[k].isHost)
		}
	}
	for i := range rows {
		if err := b.connect(&rows[i], plugs[i]); err != nil {
			return nil, rows[i].errorf("%v", err)
		}
	}
	return b.fabric, nil
}

func (b *builder) learnNames() {
	owner := func(i int) string { return cmp.Or(b.built.Nodes[i].Host, b.built.Nodes[i].Name) }
	for i := range b.built.Nodes {
		n := &b.built.Nodes[i]
		b.adapters[n.Host]++
		spellings := compare.Spellings(owner(i))
		keys := append(spellings[:], n.GUID.String())
		if n.Host == "" {
			keys = append(keys, strings.ToLower(strings.Join(strings.Fields(n.Description), " ")))
		}
		for _, key := range keys {
			if other, taken := b.known[key]; !taken || key == owner(i) && (other < 0 || owner(other) != key) {
				b.known[key] = i
			} else if other >= 0 && owner(other) != owner(i) && owner(other) != key {
				b.known[key] = -1
			}
		}
	}
}

// find returns the node of the built fabric that has a name, or -1. For a host, it is one of its adapters.
func (b *builder) find(name string) int {
	for form, key := range compare.Spellings(name) {
		if i, known := b.known[key]; known && i >= 0 && (form < 2 || !strings.Contains(b.built.Nodes[i].Name, ".")) {
			return i
		}
	}
	return -1
}

// read takes an end apart. Its device cell may hold the adapter or the port too, as in "node1/mlx5_0:1" or "node1 mlx5_0".
func (b *builder) read(e end) (plug, error) {
	if name, port, cut := plan.CutPort(e.device); cut && e.port == "" {
		if strings.TrimSpace(name) == "" {
			return plug{}, fmt.Errorf("%s has a port but no device: put the name of its switch or host before it", textfile.Quote(e.device))
		}
		e.device, e.port = name, fmt.Sprint(port)
	}
	if at := strings.IndexAny(e.device, "/ "); at > 0 && e.adapter == "" && b.find(e.device) < 0 {
		// Many a switch has a space in its name, so that parts a host from its adapter only if the host is known.
		if i := b.find(e.device[:at]); i >= 0 && b.built.Nodes[i].Host != "" || e.device[at] == '/' && textfile.IsPlainName(e.device[:at]) {
			e.device, e.adapter = e.device[:at], e.device[at+1:]
		}
	}
	p, ok := parsePort(e.device, e.port)
	if !ok {
		return plug{}, fmt.Errorf(`%s is not a port of %s: want a number from 1 to %d as in "21" or "Port 21", or an adapter such as "mlx5_0"`,
			textfile.Quote(e.port), textfile.Quote(e.device), plan.MaxPorts)
	}
	if e.adapter != "" && !filler().MatchString(e.adapter) {
		p.adapter = textfile.ToPlainName(e.adapter)
	}
	return plug{e.device + p.chip, p}, nil
}

// device returns the record of a device, however its name is spelt.
func (b *builder) device(name string) *device {
	if d := b.devices[name]; d != nil {
		return d
	}
	d := &device{name: name, real: b.find(name)}
	key := strings.ToLower(name)
	if d.real >= 0 {
		n := &b.built.Nodes[d.real]
		d.name, d.isHost = cmp.Or(n.Host, n.Name), n.Host != ""
		key = d.name
	}
	d = cmp.Or(b.devices[key], d)
	b.devices[name], b.devices[key] = d, d
	return d
}

// note records what one cable says of a device. One that the built fabric lacks is a host if the sheet says so,
// or if an adapter is in its place.
func (b *builder) note(p, far plug, isHost bool) {
	d := b.device(p.device)
	d.cables, d.highest = d.cables+1, max(d.highest, p.first)
	if d.real >= 0 {
		return
	}
	other := b.device(far.device)
	d.hasHost = d.hasHost || other.real >= 0 && other.isHost
	near, cabled := b.index.Peer(plan.Endpoint{Node: other.real, Port: far.first})
	d.isHost = d.isHost || isHost || p.adapter != "" || d.cables == 1 && cabled && b.built.Nodes[near.Node].Host != ""
}

// kind returns what a device is. With nothing else to go by, one that has only a first or second port, and no host on it, is a host.
func (b *builder) kind(d *device) plan.Kind {
	switch {
	case d.real >= 0:
		return b.built.Nodes[d.real].Kind
	case d.isHost || d.highest <= 2 && d.cables <= 2 && !d.hasHost:
		return plan.Adapter
	}
	return plan.Switch
}

// endpoint returns the first port of a plug, and adds its node if that is new.
func (b *builder) endpoint(p plug) (plan.Endpoint, error) {
	d := b.device(p.device)
	n := plan.Node{Kind: b.kind(d), Name: d.name}
	switch {
	case n.Kind != plan.Adapter && (p.first == 0 || p.adapter != ""):
		return plan.Endpoint{}, fmt.Errorf("%s is a %v, so its port must be a number from 1, in a column with a heading such as \"Port\"", d.name, n.Kind)
	case n.Kind != plan.Adapter || d.real >= 0 && !d.isHost:
	case p.adapter == "" && (b.adapters[d.name] > 1 || d.real < 0 && d.highest > 1):
		// The number counts the host's adapters.
		n.Host, n.Device, p.first = d.name, fmt.Sprint("port", max(p.first, 1)), 1
	case p.first > 1 && b.hasAdapterPerPort(d.name, p.adapter):
		n.Host, n.Device, p.first = d.name, fmt.Sprint(p.adapter, "-port", p.first), 1
	default:
		n.Host, n.Device = d.name, cmp.Or(p.adapter, "adapter")
	}
	if n.Host != "" {
		n.Name += "/" + n.Device
	}
	key := d.name + "/" + strings.ToLower(n.Device)
	i, known := b.nodes[key]
	if !known && len(b.fabric.Nodes) == plan.MaxNodes {
		return plan.Endpoint{}, plan.ErrTooManyNodes
	} else if !known {
		i = b.fabric.AddNode(n)
		b.nodes[key] = i
	}
	e := plan.Endpoint{Node: i, Port: max(p.first, 1)}
	b.fabric.Nodes[i].Ports = max(b.fabric.Nodes[i].Ports, e.Port+p.count-1)
	return e, nil
}

// hasAdapterPerPort reports whether a sheet's name for an adapter is that of a card, whose ports the host shows as adapters of their own.
func (b *builder) hasAdapterPerPort(host, adapter string) bool {
	adapters, _ := b.index.Nodes(host) // there are none if the built fabric lacks the host
	return len(adapters) > 1 && !slices.ContainsFunc(adapters, func(i int) bool {
		return b.built.Nodes[i].Ports > 1 || strings.EqualFold(b.built.Nodes[i].Device, adapter)
	})
}

func (b *builder) connect(row *Row, plugs [2]plug) error {
	from, err := b.endpoint(plugs[0])
	to, err2 := b.endpoint(plugs[1])
	switch {
	case err != nil || err2 != nil:
		return cmp.Or(err, err2)
	case plugs[0].count != plugs[1].count:
		return fmt.Errorf("one end has %d ports, and the other %d", plugs[0].count, plugs[1].count)
	case from == to:
		return fmt.Errorf("both ends are %s", b.fabric.PortName(from))
	}
	for range plugs[0].count {
		for _, ends := range [...][2]plan.Endpoint{{from, to}, {to, from}} {
			if old, taken := b.cabled[ends[0]]; taken && old.far != ends[1] {
				return fmt.Errorf("%s goes to %s here, and to %s at %s:%d: correct one of the two rows",
					b.fabric.PortName(ends[0]), b.fabric.PortName(ends[1]), b.fabric.PortName(old.far), old.row.File, old.row.Line)
			}
		}
		if _, repeated := b.cabled[from]; !repeated {
			b.cabled[from], b.cabled[to] = cabledBy{to, row}, cabledBy{from, row}
			b.fabric.Links = append(b.fabric.Links, plan.Link{A: from, B: to})
		}
		from.Port++
		to.Port++
	}
	return nil
}
