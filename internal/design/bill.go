package design

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/topology"
)

// Prices are the user's prices. A part that has none is listed without one.
type Prices struct {
	Version  int                            `yaml:"version"`
	Currency string                         `yaml:"currency"`
	Adapter  *Price                         `yaml:"adapter"`
	Switch   *Price                         `yaml:"switch"`
	Director *Price                         `yaml:"director"`
	LineCard *Price                         `yaml:"line-card"`
	Rack     *Price                         `yaml:"rack"`
	Cables   map[topology.Medium]CablePrice `yaml:"cables"`
	// SplitCables are those that hold three links.
	SplitCables map[topology.Medium]CablePrice `yaml:"split-cables"`
}

// A Price is an amount of money.
type Price float64

// UnmarshalText reads a plain number. Separators of thousands differ by country.
func (p *Price) UnmarshalText(text []byte) error {
	const most = 1e15
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(v >= 0 && v <= most) {
		return fmt.Errorf("want a price such as 1250.50, with no currency or separator of thousands, not %s", textfile.Quote(string(text)))
	}
	*p = Price(v)
	return nil
}

// A CablePrice is the price of one kind of cable. Its short form is Each.
type CablePrice struct {
	Each     Price `yaml:"each"`
	PerMetre Price `yaml:"per-metre"`
}

// UnmarshalText reads the short form.
func (c *CablePrice) UnmarshalText(text []byte) error { return c.Each.UnmarshalText(text) }

// ParsePrices reads a YAML file of prices.
func ParsePrices(name string, data []byte) (Prices, error) {
	const version = 1
	var p Prices
	text, err := textfile.Decode(name, data)
	if err != nil {
		return p, err
	}
	doc, err := yamlfile.Parse(name, text)
	if err != nil {
		return p, err
	}
	if err := doc.Decode(&p); err != nil {
		return p, err
	}
	if p.Version != version {
		return p, textfile.Errorf(name, max(doc.Line("version"), 1), `want the line "version: %d"`, version)
	}
	checkKinds := func(key string, prices map[topology.Medium]CablePrice) error {
		for _, m := range slices.Sorted(maps.Keys(prices)) {
			if err := (topology.Cable{Medium: m}).Check(topology.Rate{Width: 1, Speed: topology.SDR}); err != nil {
				return textfile.Errorf(name, doc.Line(key, string(m)), "%v", err)
			}
		}
		return nil
	}
	return p, cmp.Or(checkKinds("cables", p.Cables), checkKinds("split-cables", p.SplitCables))
}

// An Item is one line of a bill of materials. Each and Total are nil if it has no price.
type Item struct {
	Part     string `json:"part"`
	Quantity int    `json:"quantity"`
	Each     *Price `json:"each"`
	Total    *Price `json:"total"`
}

func cents(p Price) Price { return Price(math.Round(float64(p)*100) / 100) }

func (d *Layout) bill() (items []Item) {
	p := d.room
	add := func(quantity int, each *Price, format string, args ...any) {
		item := Item{Part: fmt.Sprintf(format, args...), Quantity: quantity}
		if each != nil {
			item.Each, item.Total = new(cents(*each)), new(cents(cents(*each)*Price(quantity)))
		}
		if quantity > 0 {
			items = append(items, item)
		}
	}
	add(d.Adapters, p.Prices.Adapter, "adapter, %v", p.Rate)
	add(d.Switches-p.directors, p.Prices.Switch, "switch, %d ports, %v", d.Ports, p.Rate)
	if c := p.chassis; c != nil {
		add(p.directors, p.Prices.Director, "director, %d ports, with %d fabric chips", c.ports, c.fabric.switches)
		add(p.directors*c.lineCards, p.Prices.LineCard, "line card, %d ports, %v", d.Ports/2, p.Rate)
	}
	counts := make(map[topology.Cable]int)
	for l := range p.cables() {
		counts[l.Cable]++
	}
	order := func(a, b topology.Cable) int {
		return cmp.Or(cmp.Compare(a.Length, b.Length), cmp.Compare(cableKind(a), cableKind(b)))
	}
	for _, c := range slices.SortedFunc(maps.Keys(counts), order) {
		var each *Price
		prices := p.Prices.Cables
		if c.Split {
			prices = p.Prices.SplitCables
		}
		if price, ok := prices[c.Medium]; ok {
			each = new(price.Each + price.PerMetre*Price(c.Length))
		}
		add(counts[c], each, "cable, %s, %v", cableKind(c), c.Length)
	}
	add(len(p.racks), p.Prices.Rack, "rack, %dU", rackUnits)
	return items
}

func cableKind(c topology.Cable) string {
	kind := strings.TrimSpace(fmt.Sprintf("%s %s", c.Connector, c.Medium))
	if c.Split {
		kind += ", 12x as three 4x"
	}
	return kind
}
