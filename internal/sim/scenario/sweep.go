package scenario

import (
	"encoding"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
)

// maxRuns bounds a sweep.
const maxRuns = 10_000

// listItem matches one name or range of a list such as "node[1-4,7],node9 spine1".
var listItem = regexp.MustCompile(`(\[[^\]]*\]|[^,\s])+`)

// parameters returns where the value of each parameter goes. Those of traffic go to all of it.
func (s *Scenario) parameters() map[string][]any {
	p := map[string][]any{
		"fabric": {&s.Fabric}, "rate": {&s.Rate}, "seed": {&s.Seed}, "mtu": {&s.MTU}, "duration": {&s.Duration},
		"warmup": {&s.Warmup}, "host": {&s.Host}, "buffer": {&s.Switch.Buffer}, "switch-latency": {&s.Switch.Latency},
		"adaptive": {&s.Switch.Adaptive}, "credit-loss": {&s.Switch.CreditLoss}, "trains": {&s.Trains}, "down": {&s.Down},
		"nvlink":             {&s.nvlink},
		"congestion-control": {&s.Congestion}, "threshold": {&s.Congestion.Threshold}, "timer": {&s.Congestion.Timer},
	}
	for i := range s.Traffic {
		t, m := &s.Traffic[i], &s.Traffic[i].Training
		for name, field := range map[string]any{
			"pattern": &t.Pattern, "size": &t.Size, "count": &t.Count, "window": &t.Window, "load": &t.Load,
			"shift": &t.Shift, "sl": &t.SL, "transport": &t.Transport, "flows": &t.File, "hosts": &t.Hosts,
			"workload": &t.Workload, "ranks-per-host": &t.RanksPerHost, "placement": &t.Placement, "algorithm": &t.Algorithm,
			"eager-limit": &t.EagerLimit, "tflops": &t.TFLOPS, "dimensions": &t.Dimensions,
			"parameters": &m.Parameters, "layers": &m.Layers, "hidden": &m.Hidden, "experts": &m.Experts, "top-k": &m.TopK,
			"tokens": &m.Tokens, "micro-batches": &m.MicroBatches,
			"data-parallel": &m.Data, "tensor-parallel": &m.Tensor, "pipeline-parallel": &m.Pipeline, "expert-parallel": &m.Expert,
		} {
			p[name] = append(p[name], field)
			if t.Name != "" {
				p[t.Name+"."+name] = append(p[t.Name+"."+name], field)
			}
		}
	}
	return p
}

// Set gives a parameter one value, in place of any that it had or swept. A parameter of
// traffic applies to all of it, or as NAME.PARAMETER to one.
func (s *Scenario) Set(name, value string) error {
	delete(s.Sweep, name)
	if len(s.Traffic) == 0 {
		s.Traffic = []Traffic{{}}
	}
	p := s.parameters()
	if p[name] == nil {
		return fmt.Errorf("%s is not a parameter; %s", textfile.Quote(name), yamlfile.Suggest(name, slices.Sorted(maps.Keys(p))))
	}
	for _, field := range p[name] {
		if err := store(field, strings.TrimSpace(value)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func store(field any, text string) (err error) {
	switch v := field.(type) {
	case encoding.TextUnmarshaler:
		return v.UnmarshalText([]byte(text))
	case **Size:
		*v = new(Size)
		return (*v).UnmarshalText([]byte(text))
	case *string:
		*v = text
	case **bool:
		*v = new(bool)
		**v, err = parseSwitch(text)
		return err
	case *[]string:
		if *v = listItem.FindAllString(text, -1); text == "none" {
			*v = nil
		}
	case *time.Duration:
		*v, err = parseDuration(text)
		return err
	case *int:
		*v, err = strconv.Atoi(text)
	case *uint64:
		*v, err = strconv.ParseUint(text, 10, 64)
	case *float64:
		*v, err = strconv.ParseFloat(text, 64)
	case **uint8:
		var n uint64
		n, err = strconv.ParseUint(text, 10, 8)
		*v = new(uint8(n))
	}
	if err != nil {
		return fmt.Errorf("%s is not a number that it can take", textfile.Quote(text))
	}
	return nil
}

// A Setting is the value that a swept parameter has in one run.
type Setting struct{ Name, Value string }

// A Variant is one run of a scenario, with every default filled in.
type Variant struct {
	*Scenario
	Settings []Setting
	Warnings []string
}

// Variants checks the scenario, reads its flows, and returns a run for each combination of
// its sweep. Parameters vary in the order of their names, but for size, which varies fastest.
func (s *Scenario) Variants() ([]Variant, error) {
	variants := []Variant{{Scenario: s.clone()}}
	names := slices.Sorted(maps.Keys(s.Sweep))
	if i := slices.Index(names, "size"); i >= 0 {
		names = append(slices.Delete(names, i, i+1), "size")
	}
	for _, name := range names {
		values, err := expand(name, s.Sweep[name])
		if err == nil && len(values)*len(variants) > maxRuns {
			err = fmt.Errorf("the sweep has more than %d runs", maxRuns)
		}
		if err == nil {
			variants, err = vary(variants, name, values)
		}
		if err != nil {
			return nil, s.Blame(err, "sweep", name)
		}
	}
	warnOfIdleCongestionSettings(variants)
	flows := make(map[string][]Flow)
	for _, v := range variants {
		if err := v.prepare(); err != nil {
			return nil, err
		}
		if err := v.readFlows(flows); err != nil {
			return nil, err
		}
	}
	return variants, nil
}

// warnOfIdleCongestionSettings is for a threshold or a timer that was set while no run has congestion control.
func warnOfIdleCongestionSettings(variants []Variant) {
	if slices.ContainsFunc(variants, func(v Variant) bool { return v.Congestion.On }) {
		return
	}
	for i := range variants {
		if v := &variants[i]; v.Congestion.Threshold != 0 || v.Congestion.Timer != 0 {
			v.Warnings = append(v.Warnings, "threshold and timer have no effect while congestion control is off: add --set congestion-control=on")
		}
	}
}

func vary(variants []Variant, name string, values []string) (more []Variant, _ error) {
	for _, v := range variants {
		for _, value := range values {
			next := Variant{Scenario: v.clone(), Settings: append(slices.Clip(v.Settings), Setting{name, value})}
			if err := next.Set(name, value); err != nil {
				return nil, err
			}
			more = append(more, next)
		}
	}
	return more, nil
}

func (s *Scenario) clone() *Scenario {
	c := *s
	c.Sweep, c.Traffic = nil, slices.Clone(s.Traffic)
	if len(c.Traffic) == 0 {
		c.Traffic = []Traffic{{}}
	}
	return &c
}

// expand spells out ranges such as 1..8. Sizes double, and other numbers count up.
func expand(name string, given []string) (values []string, _ error) {
	doubles := name == "mtu" || name == "buffer" || name == "size" || strings.HasSuffix(name, ".size")
	for _, text := range given {
		from, to, isRange := strings.Cut(text, "..")
		var first, last Size
		if !isRange || name == "fabric" || strings.HasSuffix(name, "flows") || strings.HasSuffix(name, "workload") {
			values = append(values, strings.TrimSpace(text))
			continue
		}
		if first.UnmarshalText([]byte(from)) != nil || last.UnmarshalText([]byte(to)) != nil || last < first {
			return nil, fmt.Errorf("%s is not a range: want two whole numbers in order, as in 1..8 or 64..1MiB", textfile.Quote(text))
		}
		for v := first; v <= last && len(values) <= maxRuns; {
			if doubles {
				values, v = append(values, v.String()), max(2*v, 1)
			} else {
				values, v = append(values, strconv.FormatInt(int64(v), 10)), v+1
			}
		}
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("the sweep of %s has no values", name)
	}
	return values, nil
}
