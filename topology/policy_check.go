package topology

import (
	"strings"
	"time"

	"github.com/softib/softib/internal/config/yamlfile"
)

func checkManagers(c *checker) {
	taken := make(map[Endpoint]bool)
	for i, m := range c.Managers {
		at := path{"managers", i}
		if m.Priority != nil {
			c.atMost(at.with("priority"), uint64(*m.Priority), maxPriority)
		}
		if m.At == "" && len(c.Managers) == 1 {
			continue
		}
		e, err := c.index().EndPort(m.At)
		switch {
		case m.At == "":
			c.fail(at, "with several managers, each needs at")
		case err != nil:
			c.fail(at.with("at"), "%v", err)
		case taken[e]:
			c.fail(at.with("at"), "%s already has a manager", c.PortName(e))
		}
		taken[e] = true
	}
}

func checkPolicies(c *checker) {
	c.checkSettings(path{"subnet"}, c.Settings)
	c.checkPolicy(nil, Policy{Routing: c.Routing, Keys: c.Keys, Partitions: c.Partitions, QoS: c.QoS})
	if len(c.Overrides) == 0 && c.Settings.LMC == 0 {
		return
	}
	if len(c.Overrides) > maxOverrides {
		c.fail(path{"subnets"}, "there are more than the limit of %d", maxOverrides)
		return
	}
	subnets := c.Subnets()
	from := make(map[int]path)
	for i, o := range c.Overrides {
		at := path{"subnets", i}
		s, err := c.index().subnetAt(subnets, o.At)
		if err != nil {
			c.fail(at.with("at"), "%v", err)
			return
		} else if from[s] != nil {
			c.fail(at.with("at"), "%s is in the same subnet as %v: join the two", o.At, from[s])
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
			at = path{"subnet"}
		}
		if need := len(subnets[i].Switches) + len(subnets[i].EndPorts)<<p.LMC; need > MaxLIDs {
			c.fail(at.with("lmc"), "an LMC of %d needs %d LIDs, but a subnet has only %d: lower it", p.LMC, need, MaxLIDs)
		}
		if prefixes[p.Prefix] && routed {
			c.fail(at.with("prefix"), "two subnets have the prefix %v, so a router cannot tell them apart", p.Prefix)
		}
		prefixes[p.Prefix] = true
	}
}

func (c *checker) checkSettings(at path, s Settings) {
	const shortestSweep = 10 * time.Millisecond
	c.atMost(at.with("lmc"), uint64(s.LMC), maxLMC)
	c.checkMTU(at.with("mtu"), s.MTU)
	c.checkLanes(at.with("lanes"), s.Lanes)
	for _, v := range []struct {
		key   string
		value *uint8
		most  uint64
	}{
		{"timeout", s.Timeout, maxTimeout}, {"switch-lifetime", s.SwitchLifetime, maxTimeout},
		{"hoq-lifetime", s.HOQLifetime, maxTimeout}, {"leaf-hoq-lifetime", s.LeafHOQLifetime, maxTimeout},
		{"vl-stalls", s.VLStalls, maxStalls}, {"leaf-vl-stalls", s.LeafVLStalls, maxStalls},
	} {
		if v.value != nil {
			c.atMost(at.with(v.key), uint64(*v.value), v.most)
		}
	}
	if s.Sweep != 0 && s.Sweep < shortestSweep {
		c.fail(at.with("sweep"), "want at least %v, not %v", shortestSweep, s.Sweep)
	}
	if s.Prefix>>56 == 0xff {
		c.fail(at.with("prefix"), "a prefix that starts with 0xff is for multicast")
	}
}

func (c *checker) checkPolicy(at path, p Policy) {
	if r := p.Routing; !knownEngine(r.Engine) {
		c.fail(at.with("routing", "engine"), "%q is not a routing engine: %s", r.Engine, yamlfile.Suggest(r.Engine, engines))
	} else if strings.EqualFold(r.Engine, "file") && r.File == "" {
		c.fail(at.with("routing", "engine"), "the engine file needs a file of routes")
	}
	if len(p.Routing.Roots) > 0 {
		if _, err := c.index().NodeGUIDs(p.Routing.Roots); err != nil {
			c.fail(at.with("routing", "roots"), "%v", err)
		}
	}
	c.atMost(at.with("keys", "protection"), uint64(p.Keys.Protection), maxProtection)
	if lease := p.Keys.Lease; lease < 0 || lease > maxLease || lease%time.Second != 0 {
		c.fail(at.with("keys", "lease"), "want whole seconds up to %v, not %v", maxLease, lease)
	}
	c.checkPartitions(at.with("partitions"), p.Partitions)
	c.checkQoS(at.with("qos"), p.QoS)
}

func (c *checker) atMost(at path, value, most uint64) {
	if value > most {
		c.fail(at, "want 0 to %d, not %d", most, value)
	}
}

func (c *checker) checkMTU(at path, bytes int) {
	if bytes != 0 && !validMTU(bytes) {
		c.fail(at, "%v", badMTU(bytes))
	}
}

func (c *checker) checkLanes(at path, count int) {
	if count != 0 && !validLanes(count) {
		c.fail(at, "%v", badLanes(count))
	}
}
