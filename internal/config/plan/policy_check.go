package plan

import (
	"strings"
	"time"

	"github.com/softib/softib/internal/config/yamlfile"
)

func checkManagers(c *checker) {
	taken := make(map[Endpoint]bool)
	for i, m := range c.Managers {
		at := Path{"managers", i}
		if m.Priority != nil {
			c.atMost(at.With("priority"), uint64(*m.Priority), MaxPriority)
		}
		if m.At == "" && len(c.Managers) == 1 {
			continue
		}
		e, err := c.index().AnyEndPort(m.At)
		switch {
		case m.At == "":
			c.fail(at, "with several managers, each needs at")
		case err != nil:
			c.fail(at.With("at"), "%v", err)
		case taken[e]:
			c.fail(at.With("at"), "%s already has a manager", c.PortName(e))
		}
		taken[e] = true
	}
}

func checkPolicies(c *checker) {
	c.checkSettings(Path{"subnet"}, c.Settings)
	c.checkPolicy(nil, Policy{Routing: c.Routing, Keys: c.Keys, Partitions: c.Partitions, QoS: c.QoS})
	if len(c.Overrides) == 0 && c.Settings.LMC == 0 {
		return
	}
	if len(c.Overrides) > maxOverrides {
		c.fail(Path{"subnets"}, "there are more than the limit of %d", maxOverrides)
		return
	}
	subnets := c.Subnets()
	from := make(map[int]Path)
	for i, o := range c.Overrides {
		at := Path{"subnets", i}
		s, err := c.index().subnetAt(subnets, o.At)
		if err != nil {
			c.fail(at.With("at"), "%v", err)
			return
		} else if from[s] != nil {
			c.fail(at.With("at"), "%s is in the same subnet as %v: join the two", o.At, from[s])
			return
		}
		from[s] = at
		c.checkSettings(at, o.Settings)
		c.checkPolicy(at, o.Policy)
	}
	prefixes, routed := make(map[Hex]bool), c.Count(Router) > 0
	for i, p := range c.Policies() {
		at := from[i]
		if at == nil {
			at = Path{"subnet"}
		}
		if need := len(subnets[i].Switches) + len(subnets[i].EndPorts)<<p.LMC; need > MaxLIDs {
			c.fail(at.With("lmc"), "an LMC of %d needs %d LIDs, but a subnet has only %d: lower it", p.LMC, need, MaxLIDs)
		}
		if prefixes[p.Prefix] && routed {
			c.fail(at.With("prefix"), "two subnets have the prefix %v, so a router cannot tell them apart", p.Prefix)
		}
		prefixes[p.Prefix] = true
	}
}

func (c *checker) checkSettings(at Path, s Settings) {
	const shortestSweep = 10 * time.Millisecond
	c.atMost(at.With("lmc"), uint64(s.LMC), MaxLMC)
	c.checkMTU(at.With("mtu"), s.MTU)
	c.checkLanes(at.With("lanes"), s.Lanes)
	for _, v := range []struct {
		key   string
		value *uint8
		most  uint64
	}{
		{"timeout", s.Timeout, MaxTimeout}, {"switch-lifetime", s.SwitchLifetime, MaxTimeout},
		{"hoq-lifetime", s.HOQLifetime, MaxTimeout}, {"leaf-hoq-lifetime", s.LeafHOQLifetime, MaxTimeout},
		{"vl-stalls", s.VLStalls, MaxStalls}, {"leaf-vl-stalls", s.LeafVLStalls, MaxStalls},
	} {
		if v.value != nil {
			c.atMost(at.With(v.key), uint64(*v.value), v.most)
		}
	}
	if s.Sweep != 0 && s.Sweep < shortestSweep {
		c.fail(at.With("sweep"), "want at least %v, not %v", shortestSweep, s.Sweep)
	}
	if s.Prefix>>56 == 0xff {
		c.fail(at.With("prefix"), "a prefix that starts with 0xff is for multicast")
	}
}

func (c *checker) checkPolicy(at Path, p Policy) {
	if r := p.Routing; !KnownEngine(r.Engine) {
		c.fail(at.With("routing", "engine"), "%q is not a routing engine: %s", r.Engine, yamlfile.Suggest(r.Engine, engines))
	} else if strings.EqualFold(r.Engine, "file") && r.File == "" {
		c.fail(at.With("routing", "engine"), "the engine file needs a file of routes")
	}
	if len(p.Routing.Roots) > 0 {
		if _, err := c.index().NodeGUIDs(p.Routing.Roots); err != nil {
			c.fail(at.With("routing", "roots"), "%v", err)
		}
	}
	c.atMost(at.With("keys", "protection"), uint64(p.Keys.Protection), MaxProtection)
	if lease := p.Keys.Lease; lease < 0 || lease > MaxLease || lease%time.Second != 0 {
		c.fail(at.With("keys", "lease"), "want whole seconds up to %v, not %v", MaxLease, lease)
	}
	c.checkPartitions(at.With("partitions"), p.Partitions)
	c.checkQoS(at.With("qos"), p.QoS)
}

func (c *checker) atMost(at Path, value, most uint64) {
	if value > most {
		c.fail(at, "want 0 to %d, not %d", most, value)
	}
}

func (c *checker) checkMTU(at Path, bytes int) {
	if bytes != 0 && !validMTU(bytes) {
		c.fail(at, "%v", badMTU(bytes))
	}
}

func (c *checker) checkLanes(at Path, count int) {
	if count != 0 && !validLanes(count) {
		c.fail(at, "%v", badLanes(count))
	}
}
