package opensm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A policyReader reads qos-policy.conf: blocks from NAME to end-NAME, of "key: value" lines.
type policyReader struct {
	*openSMReader
	index    *plan.Index
	line     int
	groups   map[string][]string
	levels   map[string]plan.Rule
	matches  []plan.Rule
	ulps     []plan.Rule
	fallback *plan.Rule
	listed   int // names that groups and rules hold
}

// A block is one port-group, qos-level or qos-match-rule, or all of qos-ulps.
type block struct {
	kind   string
	line   int
	fields []blockField
}

type blockField struct {
	line       int
	key, value string
}

// blockParents has the block that each is in.
var blockParents = map[string]string{
	"port-groups": "", "qos-setup": "", "qos-levels": "", "qos-match-rules": "", "qos-ulps": "",
	"port-group": "port-groups", "qos-level": "qos-levels", "qos-match-rule": "qos-match-rules",
}

func (r *openSMReader) readQoSPolicy(text string) error {
	p := &policyReader{openSMReader: r, index: plan.NewIndex(r.Fabric), groups: make(map[string][]string), levels: make(map[string]plan.Rule)}
	blocks, err := p.blocks(text)
	if err != nil {
		return err
	}
	for _, step := range []struct {
		kind string
		read func(*block) error
	}{{"port-group", p.portGroup}, {"qos-level", p.level}, {"qos-match-rule", p.match}, {"qos-ulps", p.protocols}} {
		for _, b := range blocks {
			if p.line = b.line; b.kind != step.kind {
				continue
			}
			if err := step.read(b); err != nil {
				return r.Errorf(p.line, "%v", err)
			}
		}
	}
	r.QoS.Rules = slices.Concat(p.matches, p.ulps)
	if level, ok := p.levels["default"]; ok {
		p.fallback = &level
	}
	// A default that asks for nothing leaves each path the SL of its partition.
	if d := p.fallback; d != nil && (d.SL != 0 || d.MTU != 0 || d.Rate != 0) {
		r.QoS.Rules = append(r.QoS.Rules, *d)
	}
	return nil
}

func (p *policyReader) blocks(text string) ([]*block, error) {
	var all []*block
	open := []*block{{}}
	for number, line := range configLines(text) {
		inner, word := open[len(open)-1], strings.ToLower(line)
		parent, starts := blockParents[word]
		key, value, isField := strings.Cut(line, ":")
		switch {
		case word == "end-"+inner.kind && inner.kind != "":
			open = open[:len(open)-1]
		case inner.kind == "qos-setup":
			p.Warn(number, "softib, like OpenSM, does not act on qos-setup: %s", textfile.Quote(line))
		case starts && parent == inner.kind:
			b := &block{kind: word, line: number}
			all, open = append(all, b), append(open, b)
		case isField && (blockParents[inner.kind] != "" || inner.kind == "qos-ulps"):
			inner.fields = append(inner.fields, blockField{number, strings.ToLower(strings.TrimSpace(key)), strings.Trim(value, "\" \t")})
		case inner.kind == "":
			return nil, p.Errorf(number, "want port-groups, qos-levels, qos-match-rules or qos-ulps, not %s", textfile.Quote(line))
		default:
			return nil, p.Errorf(number, "%s does not belong in the %s of line %d: correct it, or add end-%[2]s", textfile.Quote(line), inner.kind, inner.line)
		}
	}
	if inner := open[len(open)-1]; inner.kind != "" {
		return nil, p.Errorf(inner.line, "this %s has no end-%[1]s: is the file cut off?", inner.kind)
	}
	return all, nil
}

// apply gives each field to the setter of its key.
func (p *policyReader) apply(b *block, setters map[string]setter) error {
	for _, f := range b.fields {
		p.line = f.line
		if set := setters[f.key]; set != nil {
			if err := set(f.value); err != nil {
				return fmt.Errorf("%s: %w", f.key, err)
			}
		} else if f.key != "use" { // a comment
			p.Warn(f.line, "softib does not act on %s in a %s", textfile.Quote(f.key), b.kind)
		}
	}
	p.line = b.line
	return nil
}

func text(field *string) setter { return func(value string) error { *field = value; return nil } }

// each makes a setter that appends what each item of a list stands for.
func each[S ~[]T, T any](field *S, parse func(item string) ([]T, error)) setter {
	return func(value string) error {
		for _, item := range splitList(value) {
			values, err := parse(strings.Trim(item, `"`))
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

func parseRanges(item string) ([]plan.Range, error) {
	var r plan.Range
	err := r.UnmarshalText([]byte(item))
	return []plan.Range{r}, err
}

func parsePKeys(item string) ([]plan.Range, error) {
	const member = 0x8000
	rs, err := parseRanges(item)
	switch r := rs[0]; {
	case err != nil || r.Last > 0xffff:
		return nil, fmt.Errorf("%s is not a P_Key or a range of them", textfile.Quote(item))
	case r.First < member && r.Last >= member:
		return []plan.Range{{First: r.First, Last: member - 1}, {First: 0, Last: r.Last - member}}, nil
	default:
		return []plan.Range{{First: r.First &^ member, Last: r.Last &^ member}}, nil
	}
}

func parsePortGUIDs(item string) ([]string, error) {
	rs, err := parseRanges(item)
	name := ib.GUID(rs[0].First).String()
	if rs[0].Last != rs[0].First {
		name += "-" + ib.GUID(rs[0].Last).String()
	}
	return []string{name}, err
}

var errNoBlockName = errors.New(`this block needs a line "name: ..."`)

func (p *policyReader) portGroup(b *block) error {
	var name string
	var ports []string
	err := p.apply(b, map[string]setter{
		"name":      text(&name),
		"port-guid": each(&ports, parsePortGUIDs),
		"port-name": each(&ports, p.portNamed),
		"node-type": each(&ports, nodeType),
		"partition": each(&ports, func(item string) ([]string, error) {
			return p.membersOf(item, func(q plan.Partition) bool { return q.Name == item }), nil
		}),
		"pkey": each(&ports, func(item string) ([]string, error) {
			keys, err := parsePKeys(item)
			return p.membersOf(item, func(q plan.Partition) bool { return plan.Ranges(keys).Contains(uint64(q.PKey)) }), err
		}),
	})
	if err == nil && name == "" {
		return errNoBlockName
	}
	p.groups[name] = append(make([]string, 0, len(ports)), ports...)
	return errors.Join(err, p.count(len(ports)))
}

func (p *policyReader) count(names int) error {
	if p.listed += names; p.listed > plan.MaxSelected {
		return fmt.Errorf("the groups and rules name more than the limit of %d ports in all", plan.MaxSelected)
	}
	return nil
}

func nodeType(item string) ([]string, error) {
	word := map[string]string{"CA": "ALL_CAS", "SWITCH": "ALL_SWITCHES", "ROUTER": "ALL_ROUTERS", plan.EveryPort: plan.EveryPort, plan.ManagerPort: plan.ManagerPort}[strings.ToUpper(item)]
	if word == "" {
		return nil, fmt.Errorf("want CA, SWITCH, ROUTER, ALL or SELF, not %s", textfile.Quote(item))
	}
	return []string{word}, nil
}

// portNamed resolves "description/P1".
func (p *policyReader) portNamed(item string) ([]string, error) {
	at := strings.LastIndex(item, "/P")
	port, err := textfile.ParseNumber(item[min(at+2, len(item)):], plan.MaxPorts)
	if at < 0 || err != nil {
		return nil, fmt.Errorf("want a description and a port, as in node1 HCA-1/P1, not %s", textfile.Quote(item))
	}
	var guids []string
	for _, i := range p.index.Described(item[:at]) {
		if g := p.Nodes[i].PortGUID(int(port)); g != 0 {
			guids = append(guids, g.String())
		}
	}
	if guids == nil {
		p.Warn(p.line, "no port of the fabric is %s", textfile.Quote(item))
	}
	return guids, nil
}

func (p *policyReader) membersOf(item string, wanted func(plan.Partition) bool) (members []string) {
	for _, q := range plan.CompletePartitions(p.Partitions) {
		if wanted(q) {
			members = append(members, slices.Concat(q.Full, q.Limited, q.Both)...)
		}
	}
	if members == nil {
		p.Warn(p.line, "there is no partition %s with members", textfile.Quote(item))
	}
	return members
}

func (p *policyReader) level(b *block) error {
	var r plan.Rule
	err := p.apply(b, map[string]setter{
		"name":       text(&r.Name),
		"sl":         store(plan.MaxSL, &r.SL),
		"mtu-limit":  func(value string) (err error) { r.MTU, err = parseMTUCode(value); return err },
		"rate-limit": func(value string) (err error) { r.Rate, err = parseRateCode(value); return err },
	})
	if err == nil && r.Name == "" {
		return errNoBlockName
	}
	p.levels[strings.ToLower(r.Name)] = r
	return err
}

func (p *policyReader) match(b *block) error {
	var r plan.Rule
	given := make(map[*[]string]bool)
	groups := func(field *[]string) setter {
		return each(field, func(name string) ([]string, error) {
			if given[field] = true; p.groups[name] == nil {
				return nil, fmt.Errorf("there is no port-group named %s", textfile.Quote(name))
			}
			return p.groups[name], p.count(len(p.groups[name]))
		})
	}
	err := p.apply(b, map[string]setter{
		"qos-level-name": text(&r.Name),
		"source":         groups(&r.Sources),
		"destination":    groups(&r.Destinations),
		"service-id":     each(&r.Services, parseRanges),
		"qos-class":      each(&r.Classes, parseRanges),
		"pkey":           each(&r.PKeys, parsePKeys),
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
	p.matches = append(p.matches, r)
	return nil
}
