package opensm

import (
	"math"
	"regexp"
	"strings"

	"github.com/softib/softib/internal/config/plan"
)

var isQoSKey = regexp.MustCompile(`^qos_((ca|swe|sw0|rtr)_)?(max_vls|high_limit|vlarb_high|vlarb_low|sl2vl)$`).MatchString

// applyQoS reads the qos_ keys. With QoS on, OpenSM writes every table, with its own default if no key gives one.
func (c *confReader) applyQoS() {
	firstLine := math.MaxInt
	for key, v := range c.texts {
		switch {
		case !isQoSKey(key):
		case strings.HasSuffix(key, "max_vls") && v.text == "0", strings.HasSuffix(key, "high_limit") && strings.HasPrefix(v.text, "-"):
			delete(c.texts, key) // these mean "not set"
		default:
			firstLine = min(firstLine, v.line)
		}
	}
	hasTables := firstLine != math.MaxInt
	c.qos = c.isTrue("qos") || c.files.QoSPolicy != ""
	// Many sites turn QoS on in OpenSM's command line, which we cannot see.
	if _, stated := c.texts["qos"]; !stated && !c.qos && (hasTables || c.texts["qos_policy_file"].text != "") {
		c.Warn(0, `the file sets up QoS and has no line "qos TRUE", so OpenSM uses that only with -Q; softib assumes -Q`)
		c.qos = true
	}
	if !c.qos {
		if hasTables {
			c.Warn(firstLine, "qos is not TRUE, so the qos_ tables are not used")
		}
		return
	}
	q := &c.QoS
	q.Tables, q.FoldWeights = defaultTables(), true
	for prefix, t := range map[string]*plan.Tables{"qos_": &q.Tables, "qos_ca_": &q.Adapters, "qos_swe_": &q.Switches, "qos_sw0_": &q.Port0, "qos_rtr_": &q.Routers} {
		c.readTables(prefix, t)
	}
	c.findFile("qos_policy_file", "qos-policy.conf", &c.files.QoSPolicy)
}

// defaultTables puts each SL on the lane of its number, lane 0 in the high table and the others in the low one.
func defaultTables() plan.Tables {
	const weight, laneOfLastSL = 4, 7
	t := plan.Tables{HighLimit: new(uint8)}
	for vl := range uint8(plan.MaxDataLanes) {
		high, low := plan.Weight{VL: vl}, plan.Weight{VL: vl, Weight: weight}
		if vl == 0 {
			high, low = low, high
		}
		t.SLToVL, t.High, t.Low = append(t.SLToVL, vl), append(t.High, high), append(t.Low, low)
	}
	t.SLToVL = append(t.SLToVL, laneOfLastSL)
	return t
}

func (c *confReader) readTables(prefix string, t *plan.Tables) {
	if v := c.texts[prefix+"max_vls"]; v.text != "" {
		c.Warn(v.line, "%smax_vls has no effect, as in OpenSM: max_op_vls limits the lanes", prefix)
	}
	if v := c.texts[prefix+"high_limit"]; v.text != "" {
		if err := number(math.MaxUint8, func(n uint8) { t.HighLimit = &n })(v.text); err != nil {
			c.Warn(v.line, "%shigh_limit is skipped, as by OpenSM: %v", prefix, err)
		}
	}
	if lanes := c.tableNumbers(prefix+"sl2vl", plan.MaxSL+1, plan.MaxDataLanes); lanes != nil {
		t.SLToVL = nil
		for _, vl := range lanes {
			t.SLToVL = append(t.SLToVL, uint8(vl&plan.MaxDataLanes))
		}
	}
	for name, table := range map[string]*[]plan.Weight{"vlarb_high": &t.High, "vlarb_low": &t.Low} {
		numbers := c.tableNumbers(prefix+name, 2*plan.MaxWeights, plan.MaxDataLanes-1, math.MaxUint8)
		if numbers == nil {
			continue
		}
		numbers, *table = append(numbers, 0), nil // the weight of a last lane that has none
		for i := 0; i+1 < len(numbers); i += 2 {
			*table = append(*table, plan.Weight{VL: uint8(numbers[i] % plan.MaxDataLanes), Weight: uint8(numbers[i+1])})
		}
	}
}

// tableEntry matches a number, or else one character.
var tableEntry = regexp.MustCompile(`\s*(0[xX][0-9a-fA-F]+|0[0-7]*|[0-9]+)|.`)

// tableNumbers returns up to count numbers of a table, or nil if the key is absent. Limits has the
// greatest valid value of each number in an entry.
//
// OpenSM skips one character after each number, whatever that is, and reads 0 where it finds no
// number. So a space before a comma shifts the rest of the table.
func (c *confReader) tableNumbers(key string, count int, limits ...uint64) (numbers []uint64) {
	v := c.texts[key]
	rest, odd := v.text, false
	for rest != "" && len(numbers) < count {
		m := tableEntry.FindStringSubmatch(rest)
		n, err := parseNumber(m[1], math.MaxUint32)
		odd = odd || err != nil || n > limits[len(numbers)%len(limits)]
		if numbers, rest = append(numbers, n), rest[len(m[0]):]; m[1] != "" && rest != "" {
			rest = rest[1:]
		}
	}
	if odd || rest != "" || len(numbers)%len(limits) != 0 {
		c.Warn(v.line, `%s has too many entries, or one that is malformed or out of range: "softib topo convert" shows what OpenSM makes of it`, key)
	}
	return numbers
}
