package opensm

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A confReader reads opensm.conf, a key and its value on each line.
type confReader struct {
	*openSMReader
	line int
	qos  *bool // the key "qos", if it is there
	// tablesLine is the first line that sets a QoS table, and policyLine names policy.
	tablesLine, policyLine int
	policy                 string
}

func (r *openSMReader) readConf(text string) error {
	c := &confReader{openSMReader: r}
	keys, before := c.keys(), r.QoS
	var ignored []string
	firstIgnored, seen := 0, make(map[string]bool)
	for number, line := range configLines(text) {
		rest := textfile.Cursor(strings.Replace(line, "=", " ", 1))
		key := rest.Word()
		value := strings.Trim(strings.TrimSpace(line[len(key):]), `=" `+"\t")
		if !textfile.IsPlainName(key) {
			return r.Errorf(number, "want a key and its value, as in \"sm_priority 5\", not %s", textfile.Quote(line))
		}
		set := keys[key]
		if c.line = number; value == "(null)" || value == "" && set != nil {
			continue
		}
		if set == nil {
			if firstIgnored = cmp.Or(firstIgnored, number); !seen[key] {
				ignored, seen[key] = append(ignored, key), true
			}
		} else if err := set(value); errors.As(err, new(*textfile.Problem)) {
			return err
		} else if err != nil {
			return r.Errorf(number, "%s: %v", key, err)
		}
	}
	if c.line == 0 {
		r.Warn(0, "the file has no keys")
	}
	if len(ignored) > 0 {
		r.Warn(firstIgnored, "softib does not act on these keys: %s", strings.Join(ignored, ", "))
	}
	c.finishQoS(before)
	return nil
}

// finishQoS follows "qos FALSE". With no such line, QoS may be turned on by OpenSM's
// -Q, so the tables count.
func (c *confReader) finishQoS(before plan.QoS) {
	if c.qos != nil && !*c.qos {
		if c.QoS = before; c.tablesLine != 0 {
			c.Warn(c.tablesLine, "qos is FALSE, so the qos_ tables are not used")
		}
	} else if c.policy != "" && c.files.QoSPolicy == "" {
		c.files.QoSPolicy = c.locate(c.policyLine, c.policy)
	}
}

type setter func(value string) error

func number[T ~uint8 | ~uint64](most uint64, set func(T)) setter {
	return func(value string) error {
		n, err := textfile.ParseNumber(value, most)
		set(T(n))
		return err
	}
}

func store[T ~uint8 | ~uint64](most uint64, field *T) setter {
	return number(most, func(n T) { *field = n })
}

func optional(most uint64, field **uint8) setter {
	return number(most, func(n uint8) { *field = &n })
}

func seconds(most time.Duration, field *time.Duration) setter {
	return number(uint64(most/time.Second), func(n uint64) { *field = time.Duration(n) * time.Second })
}

func (c *confReader) keys() map[string]setter {
	const any64 = 1<<64 - 1
	keys := map[string]setter{
		"subnet_prefix":               store(any64, &c.Settings.Prefix),
		"lmc":                         store(plan.MaxLMC, &c.Settings.LMC),
		"subnet_timeout":              optional(plan.MaxTimeout, &c.Settings.Timeout),
		"packet_life_time":            optional(plan.MaxTimeout, &c.Settings.SwitchLifetime),
		"head_of_queue_lifetime":      optional(plan.MaxTimeout, &c.Settings.HOQLifetime),
		"leaf_head_of_queue_lifetime": optional(plan.MaxTimeout, &c.Settings.LeafHOQLifetime),
		"vl_stall_count":              optional(plan.MaxStalls, &c.Settings.VLStalls),
		"leaf_vl_stall_count":         optional(plan.MaxStalls, &c.Settings.LeafVLStalls),
		"sweep_interval":              c.sweep,
		"max_op_vls":                  number(uint64(len(plan.LaneCounts)), c.operationalLanes),
		"m_key":                       store(any64, &c.Keys.MKey),
		"m_key_protection_level":      store(plan.MaxProtection, &c.Keys.Protection),
		"m_key_lease_period":          seconds(plan.MaxLease, &c.Keys.Lease),
		"sm_key":                      store(any64, &c.Keys.SMKey),
		"sa_key":                      store(any64, &c.Keys.SAKey),
		"sm_priority":                 number(plan.MaxPriority, func(n uint8) { c.manager().Priority = &n }),
		"guid":                        number(any64, c.bind),
		"routing_engine":              c.engine,
		"root_guid_file":              c.roots,
		"lfts_file":                   c.routes,
		"partition_config_file":       c.follow(&c.files.Partitions),
		"node_name_map_name":          c.follow(&c.files.NodeNameMap),
		"qos":                         c.enableQoS,
		"qos_policy_file":             func(value string) error { c.policy, c.policyLine = value, c.line; return nil },
	}
	for prefix, t := range map[string]*plan.Tables{
		"qos_": &c.QoS.Tables, "qos_ca_": &c.QoS.Adapters, "qos_swe_": &c.QoS.Switches, "qos_sw0_": &c.QoS.Port0, "qos_rtr_": &c.QoS.Routers,
	} {
		keys[prefix+"max_vls"] = c.table("0", number(plan.MaxDataLanes, func(n uint8) { t.Lanes = lanesUpTo(int(n)) }))
		keys[prefix+"high_limit"] = c.table("-1", number(0xff, func(n uint8) { t.HighLimit = &n }))
		keys[prefix+"vlarb_high"] = c.table("", list(plan.MaxWeights, &t.High, parseWeight))
		keys[prefix+"vlarb_low"] = c.table("", list(plan.MaxWeights, &t.Low, parseWeight))
		keys[prefix+"sl2vl"] = c.table("", list(plan.MaxSL+1, &t.SLToVL, parseLane))
	}
	return keys
}

// table wraps the setter of a QoS key, which has a value that means "not set".
func (c *confReader) table(unset string, set setter) setter {
	return func(value string) error {
		if value == unset {
			return nil
		}
		c.tablesLine = cmp.Or(c.tablesLine, c.line)
		return set(value)
	}
}

func list[T any](most int, field *[]T, parse func(string) (T, error)) setter {
	return func(value string) error {
		items := splitList(value)
		if len(items) > most {
			return fmt.Errorf("want at most %d entries, not %d", most, len(items))
		}
		*field = nil
		for _, item := range items {
			v, err := parse(item)
			if err != nil {
				return err
			}
			*field = append(*field, v)
		}
		return nil
	}
}

// splitList splits at commas, and drops blanks and empty items.
func splitList(s string) []string {
	var items []string
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func parseWeight(s string) (w plan.Weight, err error) {
	err = w.UnmarshalText([]byte(s))
	return w, err
}

func parseLane(s string) (uint8, error) {
	n, err := textfile.ParseNumber(s, plan.MaxDataLanes)
	return uint8(n), err
}

// lanesUpTo rounds down to a number of lanes that a port can have.
func lanesUpTo(most int) (lanes int) {
	for _, n := range plan.LaneCounts {
		if n <= most {
			lanes = n
		}
	}
	return lanes
}

func (c *confReader) operationalLanes(code uint8) {
	if code > 0 {
		c.Settings.Lanes = plan.LaneCounts[code-1]
	}
}

func (c *confReader) sweep(value string) error {
	err := seconds(plan.MaxLease, &c.Settings.Sweep)(value)
	if err == nil && c.Settings.Sweep == 0 {
		c.Warn(c.line, "sweep_interval 0 is not acted on: softib's manager keeps its own interval")
	}
	return err
}

func (c *confReader) enableQoS(value string) error {
	on := strings.EqualFold(value, "TRUE")
	if c.qos = &on; !on && !strings.EqualFold(value, "FALSE") {
		return fmt.Errorf("want TRUE or FALSE, not %s", textfile.Quote(value))
	}
	return nil
}

// manager returns the manager that the file configures: the fabric's first.
func (c *confReader) manager() *plan.Manager {
	if len(c.Managers) == 0 {
		c.Managers = []plan.Manager{{}}
	}
	return &c.Managers[0]
}

func (c *confReader) bind(guid ib.GUID) {
	if guid == 0 {
		return
	}
	if _, err := plan.NewIndex(c.Fabric).EndPort(guid.String()); err != nil && len(c.Nodes) > 0 {
		c.Warn(c.line, "guid is not acted on: %v", err)
		return
	}
	c.manager().At = guid.String()
}

// engine takes the first of OpenSM's list that softib has.
func (c *confReader) engine(value string) error {
	var unused []string
	chosen := false
	for _, name := range strings.Fields(strings.ReplaceAll(value, ",", " ")) {
		if plan.KnownEngine(name) && !chosen {
			c.Routing.Engine, chosen = name, true
		} else {
			unused = append(unused, name)
		}
	}
	if len(unused) > 0 {
		c.Warn(c.line, "routing_engine: softib uses %s, and not %s", cmp.Or(c.Routing.Engine, "auto"), strings.Join(unused, ", "))
	}
	return nil
}

func (c *confReader) follow(path *string) setter {
	return func(value string) error {
		if *path == "" {
			*path = c.locate(c.line, value)
		}
		return nil
	}
}

func (c *confReader) routes(value string) (err error) {
	if name := c.locate(c.line, value); name != "" {
		c.Routing.File, err = textfile.ExistingPath(name)
	}
	return err
}

func (c *confReader) roots(value string) error {
	name := c.locate(c.line, value)
	if name == "" {
		return nil
	}
	text, err := c.read(name)
	c.Routing.Roots = nil
	for number, line := range configLines(text) {
		guid, err := ib.ParseGUID(strings.Fields(line)[0])
		if err != nil {
			return textfile.Errorf(name, number, "%v", err)
		}
		c.Routing.Roots = append(c.Routing.Roots, guid.String())
	}
	return err
}
