package plan

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// QoS says which lane each service level takes, how lanes share a link, and which
// service level a path gets.
type QoS struct {
	// Tables are for every port. The next four override them for a kind of port.
	Tables
	Adapters Tables `yaml:"adapters"`
	Switches Tables `yaml:"switches"`
	Port0    Tables `yaml:"port0"`
	Routers  Tables `yaml:"routers"`
	// FoldWeights says what becomes of an arbitration entry for a lane that a link does not run. It
	// goes to that lane modulo the number of lanes, as in OpenSM. Otherwise it is left out.
	FoldWeights bool `yaml:"fold-weights"`
	// Rules are tried in order. If none matches, a path has the SL of its partition.
	Rules []Rule `yaml:"rules"`
}

// Tables are the QoS tables of a port. Nil leaves one as it is.
type Tables struct {
	// Lanes is the most data lanes that the port uses.
	Lanes int `yaml:"lanes"`
	// SLToVL has the lane of each service level from 0. Levels past its end take lane 0,
	// and lane 15 drops.
	SLToVL []uint8  `yaml:"sl-to-vl"`
	High   []Weight `yaml:"high"`
	Low    []Weight `yaml:"low"`
	// HighLimit is how much the high table sends, in 4 KiB, before the low one gets a turn.
	// 0 is one packet, and 255 has no limit.
	HighLimit *uint8 `yaml:"high-limit"`
}

// TablesFor returns the tables of a port of a kind of node.
func (q QoS) TablesFor(kind Kind, port int) Tables {
	own := map[Kind]Tables{Adapter: q.Adapters, Switch: q.Switches, Router: q.Routers}[kind]
	if kind == Switch && port == 0 {
		own = q.Port0
	}
	Overlay(reflect.ValueOf(&q.Tables).Elem(), reflect.ValueOf(own))
	return q.Tables
}

// A Weight is an entry of an arbitration table. As text it is VL:WEIGHT.
type Weight struct {
	VL uint8
	// Weight is in blocks of 64 bytes.
	Weight uint8
}

// MarshalText implements [encoding.TextMarshaler].
func (w Weight) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d:%d", w.VL, w.Weight), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *Weight) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), ":")
	vl, err := textfile.ParseNumber(first, MaxDataLanes-1)
	weight, err2 := textfile.ParseNumber(second, 0xff)
	if err != nil || err2 != nil {
		return fmt.Errorf("%q is not VL:WEIGHT, with a lane of 0 to 14 and a weight of 0 to 255", text)
	}
	*w = Weight{uint8(vl), uint8(weight)}
	return nil
}

// A Rule gives its service level and limits to a path that meets all its conditions.
// An empty list is no condition.
type Rule struct {
	Name string `yaml:"name"`
	// Sources and Destinations are ports, as [Index.Select] reads them.
	Sources      []string `yaml:"sources"`
	Destinations []string `yaml:"destinations"`
	// PKeys are without the membership bit.
	PKeys    Ranges `yaml:"pkeys"`
	Services Ranges `yaml:"services"`
	// AskedPKeys are like PKeys, but match only a query that names the key, as in OpenSM.
	AskedPKeys Ranges `yaml:"asked-pkeys"`
	// Classes are values of PathRecord:QoSClass.
	Classes Ranges `yaml:"classes"`

	SL uint8 `yaml:"sl"`
	// MTU, in bytes, and Rate are upper limits. Zero is none.
	MTU  int           `yaml:"mtu"`
	Rate ib.StaticRate `yaml:"rate"`
}

// A Range is the numbers from First to Last. As text it is one number, or two with a hyphen.
type Range struct{ First, Last uint64 }

// MarshalText implements [encoding.TextMarshaler].
func (r Range) MarshalText() ([]byte, error) {
	if r.First == r.Last {
		return fmt.Appendf(nil, "%#x", r.First), nil
	}
	return fmt.Appendf(nil, "%#x-%#x", r.First, r.Last), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Range) UnmarshalText(text []byte) error {
	from, to, two := strings.Cut(string(text), "-")
	if !two {
		to = from
	}
	first, err := textfile.ParseNumber(from, 1<<64-1)
	last, err2 := textfile.ParseNumber(to, 1<<64-1)
	if err != nil || err2 != nil || last < first {
		return fmt.Errorf("%q is not a number or a rising range, such as 0x10000-0x1ffff", text)
	}
	*r = Range{first, last}
	return nil
}

// Ranges are a set of numbers.
type Ranges []Range

// Contains reports whether n is in one of the ranges.
func (rs Ranges) Contains(n uint64) bool {
	for _, r := range rs {
		if r.First <= n && n <= r.Last {
			return true
		}
	}
	return false
}

// The most entries of an arbitration table, and the greatest QoS class.
const (
	MaxWeights  = 64
	maxQoSClass = 1<<12 - 1
)

func (c *checker) checkQoS(at Path, q QoS) {
	c.checkTables(at, q.Tables)
	c.checkTables(at.With("adapters"), q.Adapters)
	c.checkTables(at.With("switches"), q.Switches)
	c.checkTables(at.With("port0"), q.Port0)
	c.checkTables(at.With("routers"), q.Routers)
	for i, r := range q.Rules {
		at := at.With("rules", i)
		c.checkMembers(at.With("sources"), r.Sources)
		c.checkMembers(at.With("destinations"), r.Destinations)
		c.atMost(at.With("sl"), uint64(r.SL), MaxSL)
		c.checkMTU(at.With("mtu"), r.MTU)
		c.checkStaticRate(at.With("rate"), r.Rate)
		c.checkPKeys(at.With("pkeys"), r.PKeys)
		c.checkPKeys(at.With("asked-pkeys"), r.AskedPKeys)
		for _, classes := range r.Classes {
			c.atMost(at.With("classes"), classes.Last, maxQoSClass)
		}
	}
}

func (c *checker) checkPKeys(at Path, ranges Ranges) {
	for _, keys := range ranges {
		if keys.Last > uint64(DefaultPKey) {
			c.fail(at, "want keys up to %v, without the membership bit", DefaultPKey)
		}
	}
}

func (c *checker) checkTables(at Path, t Tables) {
	c.checkLanes(at.With("lanes"), t.Lanes)
	if len(t.SLToVL) > MaxSL+1 {
		c.fail(at.With("sl-to-vl"), "there are %d service levels, not %d", MaxSL+1, len(t.SLToVL))
	}
	for _, vl := range t.SLToVL {
		c.atMost(at.With("sl-to-vl"), uint64(vl), MaxDataLanes)
	}
	for i, table := range [][]Weight{t.High, t.Low} {
		at := at.With([]string{"high", "low"}[i])
		if len(table) > MaxWeights {
			c.fail(at, "a table has at most %d entries, not %d", MaxWeights, len(table))
		}
		for _, w := range table {
			c.atMost(at, uint64(w.VL), MaxDataLanes-1)
		}
	}
}
