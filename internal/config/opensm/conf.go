package opensm

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A confReader reads opensm.conf, which has a key and its value on each line.
type confReader struct {
	*reader
	line int
	// texts has the last value of each key that is not a number.
	texts map[string]confValue
}

// A confValue is empty if its key is absent, or is "(null)".
type confValue struct {
	line int
	text string
}

// textKeys are the keys that softib acts on and whose values are not numbers, without the QoS tables.
var textKeys = []string{
	"routing_engine", "root_guid_file", "lfts_file", "partition_config_file", "node_name_map_name", "qos_policy_file",
	"qos", "allow_both_pkeys",
}

func (r *reader) readConf(text string) error {
	c := &confReader{reader: r, texts: make(map[string]confValue)}
	if err := c.readLines(text); err != nil {
		return err
	}
	c.bothKeys = c.isTrue("allow_both_pkeys")
	c.extendLease()
	c.applyQoS()
	c.findFile("partition_config_file", "partitions.conf", &c.files.Partitions)
	c.findFile("node_name_map_name", "", &c.files.NodeNameMap)
	return c.applyRouting()
}

func (c *confReader) readLines(text string) error {
	numbers := c.numberKeys()
	var ignored []string
	firstIgnored, seen := 0, make(map[string]bool)
	for number, line := range configLines(text) {
		rest := textfile.Cursor(line)
		key, value := rest.Word(), unquote(strings.TrimSpace(string(rest)))
		name, _, joined := strings.Cut(key, "=")
		switch c.line = number; {
		case !textfile.IsPlainName(name):
			return c.Errorf(number, "want a key and its value, as in \"sm_priority 5\", not %s", textfile.Quote(line))
		case joined || strings.HasPrefix(value, "="):
			c.Warn(number, "OpenSM does not understand \"=\", so %s is not set: put only a space before the value", name)
		case numbers[key] != nil:
			if err := numbers[key](value); err != nil {
				c.Warn(number, "%s is skipped, as by OpenSM: %v", key, err)
			}
		case value == "(null)":
			delete(c.texts, key)
		case slices.Contains(textKeys, key) || isQoSKey(key):
			c.texts[key] = confValue{number, value}
		case !seen[key]:
			firstIgnored, ignored, seen[key] = cmp.Or(firstIgnored, number), append(ignored, key), true
		}
	}
	if c.line == 0 {
		c.Warn(0, "the file has no keys")
	}
	if len(ignored) > 0 {
		c.Warn(firstIgnored, "softib does not act on these keys: %s", strings.Join(ignored, ", "))
	}
	return nil
}

func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}

func (c *confReader) numberKeys() map[string]setter {
	const defaultProtection = 2 // what OpenSM takes for a level that does not exist
	s := &c.Settings
	return map[string]setter{
		"subnet_prefix":               store(math.MaxUint64, &s.Prefix),
		"lmc":                         c.orElse(plan.MaxLMC, 0, func(n uint8) { s.LMC = n }),
		"subnet_timeout":              c.lowBits(plan.MaxTimeout, &s.Timeout),
		"packet_life_time":            c.lowBits(plan.MaxTimeout, &s.SwitchLifetime),
		"head_of_queue_lifetime":      c.lowBits(plan.MaxTimeout, &s.HOQLifetime),
		"leaf_head_of_queue_lifetime": c.lowBits(plan.MaxTimeout, &s.LeafHOQLifetime),
		"vl_stall_count":              c.lowBits(plan.MaxStalls, &s.VLStalls),
		"leaf_vl_stall_count":         c.lowBits(plan.MaxStalls, &s.LeafVLStalls),
		"sweep_interval":              number(math.MaxUint32, c.setSweep),
		"max_op_vls":                  number(math.MaxUint8, c.setLanes),
		"m_key":                       store(math.MaxUint64, &c.Keys.MKey),
		"m_key_protection_level":      c.orElse(plan.MaxProtection, defaultProtection, func(n uint8) { c.Keys.Protection = n }),
		"m_key_lease_period":          number(math.MaxUint16, func(n uint32) { c.Keys.Lease = time.Duration(n) * time.Second }),
		"sm_key":                      c.nonZeroKey(&c.Keys.SMKey),
		"sa_key":                      c.nonZeroKey(&c.Keys.SAKey),
		"sm_priority":                 c.orElse(plan.MaxPriority, 0, func(n uint8) { c.manager().Priority = &n }),
		"guid":                        number(math.MaxUint64, c.placeManager),
	}
}

// orElse is for a key whose value OpenSM replaces if it is too large.
func (c *confReader) orElse(most, replacement uint8, set func(uint8)) setter {
	return number(math.MaxUint8, func(n uint8) {
		if n > most {
			c.Warn(c.line, "%d is above the limit of %d, so %d is used, as by OpenSM", n, most, replacement)
			n = replacement
		}
		set(n)
	})
}

// lowBits is for a key whose value OpenSM writes into a field without checking that it fits.
func (c *confReader) lowBits(mask uint8, field **uint8) setter {
	return number(math.MaxUint8, func(n uint8) {
		if *field = new(n & mask); n > mask {
			c.Warn(c.line, "%d does not fit a field of 0 to %d, and becomes %d, as in OpenSM", n, mask, n&mask)
		}
	})
}

func (c *confReader) nonZeroKey(field *plan.Hex) setter {
	return number(math.MaxUint64, func(key plan.Hex) {
		if *field = key; key == 0 {
			c.Warn(c.line, "softib's manager has no key of 0, and uses the default of 1")
		}
	})
}

// setLanes takes a code of PortInfo:OperationalVLs. People often write a number of lanes instead.
func (c *confReader) setLanes(code uint8) {
	if c.Settings.Lanes = 0; code > 0 && int(code) <= len(plan.LaneCounts) {
		c.Settings.Lanes = plan.LaneCounts[code-1]
	} else {
		c.Warn(c.line, "max_op_vls %d sets no limit: the codes 1 to 5 stand for 1, 2, 4, 8 and 15 lanes", code)
	}
}

func (c *confReader) setSweep(seconds uint32) {
	if c.Settings.Sweep = time.Duration(seconds) * time.Second; seconds == 0 {
		c.Warn(c.line, "sweep_interval 0 is not acted on: softib's manager keeps its own interval")
	}
}

// extendLease makes a protected M_Key's lease outlast the time between sweeps, as OpenSM does.
func (c *confReader) extendLease() {
	const defaultSweep = 10 * time.Second
	sweep := cmp.Or(c.Settings.Sweep, defaultSweep)
	if k := &c.Keys; k.Protection > 0 && k.Lease > 0 && k.Lease <= sweep {
		k.Lease = min(sweep+time.Second, plan.MaxLease)
		c.Warn(0, "m_key_lease_period is not longer than sweep_interval, so it becomes %v, as in OpenSM", k.Lease)
	}
}

// isTrue reads a flag. OpenSM takes all but "TRUE" as false, also "true" and "1".
func (c *confReader) isTrue(key string) bool {
	v := c.texts[key]
	if v.text != "" && v.text != "TRUE" && !strings.EqualFold(v.text, "FALSE") {
		c.Warn(v.line, "%s is off, because OpenSM takes only TRUE as on, and not %s", key, textfile.Quote(v.text))
	}
	return v.text == "TRUE"
}

// manager returns the manager that the file configures: the fabric's first.
func (c *confReader) manager() *plan.Manager {
	if len(c.Managers) == 0 {
		c.Managers = []plan.Manager{{}}
	}
	return &c.Managers[0]
}

func (c *confReader) placeManager(guid ib.GUID) {
	if guid == 0 {
		return
	}
	if _, err := plan.NewIndex(c.Fabric).EndPort(guid.String()); err != nil && len(c.Nodes) > 0 {
		c.Warn(c.line, "guid is not acted on: %v", err)
		return
	}
	c.manager().At = guid.String()
}

// findFile sets a path that is still empty to the file that a key names. Without the key, OpenSM
// would read a file of the usual name from its own directory, which may or may not be this one.
func (c *confReader) findFile(key, usualName string, path *string) {
	switch v := c.texts[key]; {
	case *path != "":
	case v.text != "":
		*path = c.locate(v.line, v.text)
	case usualName != "" && exists(filepath.Join(filepath.Dir(c.File), usualName)):
		c.Warn(0, "%s is beside this file but is not read, whereas OpenSM reads /etc/opensm/%[1]s unasked: name it with %s", usualName, key)
	}
}
