package opensm

import (
	"fmt"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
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

// protocols reads qos-ulps, with lines such as "sdp, port-num 30000 : 1".
func (p *policyReader) protocols(b *block) error {
	for _, f := range b.fields {
		p.line = f.line
		protocol, condition, _ := strings.Cut(f.key, ",")
		r := plan.Rule{Name: strings.TrimSpace(protocol)}
		if err := store(plan.MaxSL, &r.SL)(f.value); err != nil {
			return fmt.Errorf("the service level: %w", err)
		}
		if f.key == "default" {
			p.fallback = &r
			continue
		}
		rest := textfile.Cursor(condition)
		option := rest.Word()
		if err := setCondition(&r, option, string(rest)); err != nil {
			return err
		}
		p.ulps = append(p.ulps, r)
		if option == "source-target-port-guid" {
			r.Sources, r.Destinations = nil, r.Sources
			p.ulps = append(p.ulps, r)
		}
	}
	return nil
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
		return each(&r.PKeys, parsePKeys)(plan.DefaultPKey.String())
	case "ipoib pkey", "any pkey":
		return each(&r.PKeys, parsePKeys)(values)
	case "any service-id":
		return each(&r.Services, parseRanges)(values)
	case "srp target-port-guid", "any target-port-guid":
		return each(&r.Destinations, parsePortGUIDs)(values)
	case "any source-port-guid", "any source-target-port-guid":
		return each(&r.Sources, parsePortGUIDs)(values)
	}
	return fmt.Errorf("%s is not a rule of qos-ulps: want default, sdp, rds, iser, ipoib, srp or any, with its option", textfile.Quote(r.Name+" "+option))
}
