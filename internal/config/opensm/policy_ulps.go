package opensm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// protocolServices has each protocol's service ID for port 0, and its usual ports.
var protocolServices = map[string]struct {
	base  uint64
	ports plan.Range
}{
	"sdp":  {0x1_0000, plan.Range{First: 0, Last: 0xffff}},
	"rds":  {0x106_0000, plan.Range{First: 18634, Last: 18634}},
	"iser": {0x106_0000, plan.Range{First: 3260, Last: 3260}},
}

// readULPs reads qos-ulps, with lines such as "sdp, port-num 30000 : 1".
func (p *policyReader) readULPs(b *block) error {
	for _, f := range b.fields {
		p.line = f.line
		protocol, condition, _ := strings.Cut(f.key, ",")
		r := plan.Rule{Name: strings.ToLower(strings.TrimSpace(protocol))}
		if err := store(plan.MaxSL, &r.SL)(f.value); err != nil {
			return fmt.Errorf("the service level: %w", err)
		}
		if strings.EqualFold(f.key, "default") {
			p.ulpDefault = &r
			continue
		}
		rest := textfile.Cursor(condition)
		option := rest.Word()
		if option != strings.ToLower(option) {
			return rejection{textfile.Quote(option) + " must be in lower case"}
		}
		if err := setCondition(&r, option, string(rest)); err != nil {
			return err
		}
		if option == "source-target-port-guid" {
			r.Destinations = r.Sources // both ends must be in the list
		}
		if r.Name == "ipoib" {
			if err := p.checkIPoIBKeys(r.AskedPKeys); err != nil {
				return err
			}
		}
		p.rules = append(p.rules, r)
	}
	return nil
}

// checkIPoIBKeys requires, as OpenSM does, that each key is that of a partition with two full
// members. A fabric with no nodes gives nothing to count.
func (p *policyReader) checkIPoIBKeys(keys plan.Ranges) error {
	fullMembers := make(map[uint64][]string)
	for _, q := range plan.CompletePartitions(p.Partitions) {
		fullMembers[uint64(q.PKey)] = slices.Concat(q.Full, q.Both)
	}
	for _, r := range keys {
		for key := r.First; key <= r.Last; key++ {
			names, exists := fullMembers[key]
			if !exists || len(p.Nodes) > 0 && !p.hasTwoPorts(names) {
				return rejection{fmt.Sprintf("an ipoib rule needs a partition with two full members, and %v is none", ib.PKey(key))}
			}
		}
	}
	return nil
}

func (p *policyReader) hasTwoPorts(names []string) bool {
	set, _ := p.index.Select(names) // the partitions have been validated
	count := 0
	if set.Self {
		count++
	}
	for i := 0; i < len(p.Nodes) && count < 2; i++ {
		for _, g := range p.Nodes[i].PortGUIDs {
			if g != 0 && set.Has(g, p.Nodes[i].Kind, false) {
				count++
			}
		}
	}
	return count >= 2
}

// setCondition makes the rule match the protocol that it is named after.
func setCondition(r *plan.Rule, option, values string) error {
	if option != "" && len(splitList(values)) == 0 {
		return fmt.Errorf("%s needs a value", textfile.Quote(option))
	}
	if service, known := protocolServices[r.Name]; known && (option == "" || option == "port-num") {
		if err := each(&r.Services, parseRanges)(values); err != nil {
			return err
		}
		if option == "" {
			r.Services = plan.Ranges{service.ports}
		}
		for i, ports := range r.Services {
			if ports.Last > 0xffff {
				return fmt.Errorf("a port number is at most 65535, not %d", ports.Last)
			}
			r.Services[i] = plan.Range{First: service.base + ports.First, Last: service.base + ports.Last}
		}
		return nil
	}
	switch r.Name + " " + option {
	case "ipoib ":
		return each(&r.AskedPKeys, parsePKeys)(plan.DefaultPKey.String())
	case "ipoib pkey", "any pkey":
		return each(&r.AskedPKeys, parsePKeys)(values)
	case "any service-id":
		return each(&r.Services, parseRanges)(values)
	case "srp target-port-guid", "any target-port-guid":
		return each(&r.Destinations, parsePortGUIDs)(values)
	case "any source-port-guid", "any source-target-port-guid":
		return each(&r.Sources, parsePortGUIDs)(values)
	}
	return fmt.Errorf("%s is not a rule of qos-ulps: want default, sdp, rds, iser, ipoib, srp or any, with its option", textfile.Quote(r.Name+" "+option))
}
