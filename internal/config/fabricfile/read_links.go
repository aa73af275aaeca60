package fabricfile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
)

// A linkAdder adds the links of a file. An end with port 0 is waiting for a free port.
type linkAdder struct {
	*yamlReader
	index   *plan.Index
	changed map[int]bool // links of the generator or import that an entry has restated
}

func (r *yamlReader) addLinks() error {
	if len(r.file.Links) == 0 {
		return nil
	}
	if err := r.fabric.ValidateNodes(); err != nil {
		return err
	}
	c := linkAdder{r, plan.NewIndex(r.fabric), make(map[int]bool)}
	for i, e := range r.file.Links {
		if at := (plan.Path{"links", i}); e.From == "" || e.To == "" {
			return plan.FlawAt(at, errors.New("a link needs from and to"))
		} else if err := c.addEntry(at, e); err != nil {
			return plan.FlawAt(at, err)
		}
	}
	return c.choosePorts()
}

func (c *linkAdder) addEntry(at plan.Path, e linkEntry) error {
	from, err := c.ends(e.From)
	to, err2 := c.ends(e.To)
	if err := cmp.Or(err, err2); err != nil {
		return err
	}
	pairs, count := max(len(from), len(to)), cmp.Or(e.Count, 1)
	switch {
	case count < 0 || count > plan.MaxPorts:
		return fmt.Errorf("count is 1 to %d, not %d", plan.MaxPorts, count)
	case e.Mesh:
		pairs = len(from) * len(to)
	case pairs%min(len(from), len(to)) != 0:
		return fmt.Errorf("%d ends cannot be shared evenly among %d: make the ranges match, or set mesh to join each to each",
			pairs, min(len(from), len(to)))
	}
	if len(c.fabric.Links)+pairs*count > plan.MaxFabricPorts/2 {
		return plan.ErrTooManyPorts
	}
	for i := range pairs {
		a, b := from[i*len(from)/pairs], to[i*len(to)/pairs]
		if e.Mesh {
			b = to[i%len(to)]
		}
		// A mesh of a range with itself joins each pair once.
		if e.Mesh && e.From == e.To && i/len(to) >= i%len(to) {
			continue
		}
		for range count {
			c.add(at, a, b, e)
		}
	}
	return nil
}

// ends resolves NODE[:PORT], with ranges in either part.
func (c *linkAdder) ends(pattern string) ([]plan.Endpoint, error) {
	specs, err := hostlist.Expand(pattern)
	if err != nil {
		return nil, err
	}
	ends := make([]plan.Endpoint, len(specs))
	for i, spec := range specs {
		if ends[i].Node, err = c.index.Node(spec); err == nil {
			continue
		}
		if _, _, numbered := plan.CutPort(spec); !numbered {
			return nil, err
		}
		ports, err := c.index.Ports(spec)
		if err != nil {
			return nil, err
		}
		ends[i] = ports[0]
	}
	return ends, nil
}

// add makes a link, or changes the one that already joins these two ports.
func (c *linkAdder) add(at plan.Path, a, b plan.Endpoint, e linkEntry) {
	i, exists := c.existing(a, b)
	if exists && !c.changed[i] {
		c.changed[i] = true
	} else {
		i = len(c.fabric.Links)
		c.fabric.Connect(a, b, c.file.Rate)
	}
	l := &c.fabric.Links[i]
	l.Rate, l.MTU, l.Lanes, l.Cable = cmp.Or(e.Rate, l.Rate), cmp.Or(e.MTU, l.MTU), cmp.Or(e.Lanes, l.Lanes), cmp.Or(e.Cable, l.Cable)
	l.State = cmp.Or(e.LinkState, l.State)
	c.linkFrom[i] = at
}

// existing finds a link of the generator or import. One of its ports must be named,
// or be the only one of its node.
func (c *linkAdder) existing(a, b plan.Endpoint) (int, bool) {
	for _, ends := range [...][2]plan.Endpoint{{a, b}, {b, a}} {
		near, far := ends[0], ends[1]
		if c.fabric.Nodes[near.Node].Ports == 1 {
			near.Port = 1
		}
		if peer, ok := c.index.Peer(near); ok && peer.Node == far.Node && (far.Port == 0 || far.Port == peer.Port) {
			return c.index.LinkAt(near)
		}
	}
	return 0, false
}

// choosePorts gives each open end the lowest port of its node that no link names.
func (c *linkAdder) choosePorts() error {
	f := c.fabric
	first := plan.PortOffsets(f)
	used := make([]bool, first[len(f.Nodes)])
	for _, l := range f.Links {
		used[first[l.A.Node]+l.A.Port], used[first[l.B.Node]+l.B.Port] = true, true
	}
	for i := range f.Links {
		for _, e := range [...]*plan.Endpoint{&f.Links[i].A, &f.Links[i].B} {
			if e.Port != 0 {
				continue
			}
			n, ports := &f.Nodes[e.Node], used[first[e.Node]:]
			for e.Port = 1; e.Port <= n.Ports && ports[e.Port]; {
				e.Port++
			}
			if e.Port > n.Ports {
				return plan.FlawAt(c.linkFrom[i], fmt.Errorf("%s has no free port among its %d: give it more ports, or remove a link", n.Name, n.Ports))
			}
			ports[e.Port] = true
		}
	}
	return nil
}
