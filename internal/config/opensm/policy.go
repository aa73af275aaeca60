package opensm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A policyReader reads qos-policy.conf into rules.
type policyReader struct {
	*reader
	index *plan.Index
	line  int
	// groups and levels are by their names in lower case. The first of a name counts.
	groups map[string][]string
	levels map[string]plan.Rule
	// rules has those of qos-match-rules, and then those of qos-ulps.
	rules []plan.Rule
	// ulpDefault is the line "default" of qos-ulps.
	ulpDefault *plan.Rule
	listed     int // names that groups and rules hold
}

func (r *reader) readQoSPolicy(text string) error {
	p := &policyReader{reader: r, index: plan.NewIndex(r.Fabric), groups: make(map[string][]string), levels: make(map[string]plan.Rule)}
	switch err := p.read(text); {
	case isRejection(err):
		r.Warn(p.line, "%v; so, as in OpenSM, none of the policy is used", err)
		p.rules = nil
	case err != nil:
		return r.Errorf(p.line, "%v", err)
	}
	r.QoS.Rules = p.rules
	return nil
}

func (p *policyReader) read(text string) error {
	blocks, err := p.readBlocks(text)
	if err != nil {
		return err
	}
	for _, step := range []struct {
		kind string
		read func(*block) error
	}{{"qos-setup", p.skipSetup}, {"port-group", p.readPortGroup}, {"qos-level", p.readLevel}, {"qos-match-rule", p.readMatchRule}, {"qos-ulps", p.readULPs}} {
		for _, b := range blocks {
			if p.line = b.line; b.kind != step.kind {
				continue
			}
			if err := step.read(b); err != nil {
				return err
			}
		}
	}
	// The default level matches every path, so it also overrides the SL of each partition.
	if level, ok := p.levels["default"]; ok {
		p.rules = append(p.rules, level)
	} else if p.ulpDefault != nil {
		p.rules = append(p.rules, *p.ulpDefault)
	} else {
		p.line = 0
		return rejection{`there is no qos-level named DEFAULT, and no line "default : SL" in qos-ulps`}
	}
	return nil
}

func (p *policyReader) skipSetup(b *block) error {
	p.Warn(b.line, "softib, like OpenSM, does not act on qos-setup")
	return nil
}

// each makes a setter that appends what each item of a list stands for.
func each[S ~[]T, T any](field *S, parse func(item string) ([]T, error)) setter {
	return func(value string) error {
		for _, item := range splitList(value) {
			values, err := parse(item)
			if err != nil {
				return err
			}
			if *field = append(*field, values...); len(*field) > plan.MaxNodes {
				return fmt.Errorf("the list is longer than the limit of %d", plan.MaxNodes)
			}
		}
		return nil
	}
}

// parseRange reads a number, or two with a hyphen in either order. It keeps only the bits of a mask.
func parseRange(item string, mask uint64) (plan.Range, error) {
	from, to, two := strings.Cut(item, "-")
	if !two {
		to = from
	}
	a, err := parseNumber(from, math.MaxUint64)
	b, err2 := parseNumber(to, math.MaxUint64)
	if cmp.Or(err, err2) != nil {
		return plan.Range{}, fmt.Errorf("%s is not a number or a range, such as 0x10000-0x1ffff", textfile.Quote(item))
	}
	return plan.Range{First: min(a&mask, b&mask), Last: max(a&mask, b&mask)}, nil
}

func parseRanges(item string) ([]plan.Range, error) {
	r, err := parseRange(item, math.MaxUint64)
	return []plan.Range{r}, err
}

func parsePKeys(item string) ([]plan.Range, error) {
	r, err := parseRange(item, uint64(plan.DefaultPKey))
	return []plan.Range{r}, err
}

func parsePortGUIDs(item string) ([]string, error) {
	r, err := parseRange(item, math.MaxUint64)
	name := ib.GUID(r.First).String()
	if r.Last != r.First {
		name += "-" + ib.GUID(r.Last).String()
	}
	return []string{name}, err
}

func (p *policyReader) readPortGroup(b *block) error {
	var name string
	ports := []string{}
	err := p.apply(b, map[string]setter{
		"name":      storeText(&name),
		"port-guid": each(&ports, parsePortGUIDs),
		"port-name": each(&ports, p.portsNamed),
		"node-type": each(&ports, parseNodeType),
		"partition": each(&ports, func(item string) ([]string, error) {
			name := parseText(item)
			return p.membersOf(item, func(q plan.Partition) bool {
				return q.Name == name && q.PKey != plan.DefaultPKey || name == defaultName && q.PKey == plan.DefaultPKey
			}), nil
		}),
		"pkey": each(&ports, func(item string) ([]string, error) {
			keys, err := parsePKeys(item)
			return p.membersOf(item, func(q plan.Partition) bool { return plan.Ranges(keys).Contains(uint64(q.PKey)) }), err
		}),
	}, "name")
	if name = strings.ToLower(name); p.groups[name] == nil {
		p.groups[name] = ports
	}
	return errors.Join(err, p.count(len(ports)))
}

func (p *policyReader) count(names int) error {
	if p.listed += names; p.listed > plan.MaxSelected {
		return fmt.Errorf("the groups and rules name more than the limit of %d ports in all", plan.MaxSelected)
	}
	return nil
}

var nodeTypes = map[string]string{"CA": "ALL_CAS", "SWITCH": "ALL_SWITCHES", "ROUTER": "ALL_ROUTERS", "ALL": plan.EveryPort, "SELF": plan.ManagerPort}

func parseNodeType(item string) ([]string, error) {
	word := nodeTypes[strings.ToUpper(item)]
	if word == "" {
		return nil, fmt.Errorf("want CA, SWITCH, ROUTER, ALL or SELF, not %s", textfile.Quote(item))
	}
	return []string{word}, nil
}

// portsNamed resolves "description/P1".
func (p *policyReader) portsNamed(item string) ([]string, error) {
	name := parseText(item)
	slash := strings.LastIndexByte(name, '/')
	digits, marked := strings.CutPrefix(strings.ToUpper(name[slash+1:]), "P")
	port, err := parseNumber(digits, plan.MaxPorts)
	if slash < 0 || !marked || err != nil {
		return nil, fmt.Errorf(`want a description and a port, as in "node1 HCA-1/P1", not %s`, textfile.Quote(item))
	}
	var guids []string
	for _, i := range p.index.Described(name[:slash]) {
		if g := p.Nodes[i].PortGUID(int(port)); g != 0 && strings.TrimSpace(p.Nodes[i].Description) == name[:slash] {
			guids = append(guids, g.String())
		}
	}
	if guids == nil && name != strings.Trim(item, `"`) {
		p.Warn(p.line, "%s names no port, because OpenSM drops the spaces in a name: put it in quotes", textfile.Quote(item))
	} else if guids == nil {
		p.Warn(p.line, "no port of the fabric is %s", textfile.Quote(name))
	}
	return guids, nil
}

func (p *policyReader) membersOf(item string, wanted func(plan.Partition) bool) (members []string) {
	for _, q := range plan.CompletePartitions(p.Partitions) {
		if !wanted(q) {
			continue
		}
		if members = append(members, slices.Concat(q.Full, q.Limited, q.Both)...); q.PKey == plan.DefaultPKey {
			return []string{plan.EveryPort}
		}
	}
	if members == nil {
		p.Warn(p.line, "there is no partition %s with members", textfile.Quote(item))
	}
	return members
}

func (p *policyReader) readLevel(b *block) error {
	var r plan.Rule
	setters := map[string]setter{
		"name":       storeText(&r.Name),
		"sl":         store(plan.MaxSL, &r.SL),
		"mtu-limit":  func(value string) (err error) { r.MTU, err = parseMTUCode(value); return err },
		"rate-limit": func(value string) (err error) { r.Rate, err = parseRateCode(value); return err },
	}
	for _, key := range []string{"pkey", "packet-life", "path-bits"} {
		setters[key] = func(string) error {
			p.Warn(p.line, "softib does not act on %q in a qos-level", key)
			return nil
		}
	}
	err := p.apply(b, setters, "name", "sl")
	if _, known := p.levels[strings.ToLower(r.Name)]; !known {
		p.levels[strings.ToLower(r.Name)] = r
	}
	return err
}

func (p *policyReader) readMatchRule(b *block) error {
	var r plan.Rule
	given := make(map[*[]string]bool)
	groups := func(field *[]string) setter {
		return each(field, func(name string) ([]string, error) {
			group := p.groups[strings.ToLower(parseText(name))]
			if given[field] = true; group == nil {
				return nil, fmt.Errorf("there is no port-group named %s", textfile.Quote(name))
			}
			return group, p.count(len(group))
		})
	}
	err := p.apply(b, map[string]setter{
		"qos-level-name": storeText(&r.Name),
		"source":         groups(&r.Sources),
		"destination":    groups(&r.Destinations),
		"service-id":     each(&r.Services, parseRanges),
		"qos-class":      each(&r.Classes, parseRanges),
		"pkey":           each(&r.AskedPKeys, parsePKeys),
	})
	if err != nil {
		return err
	}
	level, known := p.levels[strings.ToLower(r.Name)]
	if !known {
		return fmt.Errorf("this rule needs the qos-level-name of a qos-level, not %s", textfile.Quote(r.Name))
	}
	for field := range given {
		if len(*field) == 0 {
			p.Warn(b.line, "this rule's port group is empty, so it matches nothing")
			return nil
		}
	}
	r.SL, r.MTU, r.Rate = level.SL, level.MTU, level.Rate
	p.rules = append(p.rules, r)
	return nil
}
