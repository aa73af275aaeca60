package scenario

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{
		"0": 0, "2000000": 2e6, "2,000,000": 2e6, "2_000_000": 2e6, "2e6": 2e6, "2MB": 2e6, "1.5 KiB": 1536, "64k": 65536, "1,024.0": 1024,
		"": -1, "1,5": -1, "1.5": -1, "-1": -1, "3 parsecs": -1, "NaN": -1, "1e30": -1, "1.000.000": -1,
	} {
		got := Size(-1)
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want < 0) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}

func TestSweepOrder(t *testing.T) {
	s, err := Parse("s", []byte("version: 1\ntraffic: [{name: a}, {name: b}]\nsweep: {size: 1KiB..2KiB, seed: 4..5, b.sl: 3}"))
	if err != nil {
		t.Fatal(err)
	}
	variants, err := s.Variants()
	if err != nil || len(variants) != 4 {
		t.Fatal(len(variants), err)
	}
	for i, v := range variants {
		a, b := v.Traffic[0], v.Traffic[1]
		if v.Seed != uint64(4+i/2) || *a.Size != KiB<<(i%2) || *b.Size != *a.Size || a.SL != nil || *b.SL != 3 {
			t.Errorf("run %d: %+v", i, v.Settings)
		}
	}
}

var badScenarios = map[string]string{
	"name: x":                                              `s:1: a scenario needs the line "version: 1"`,
	"version: 1\nfat-tree: {ports: 4}":                     "s is a fabric and not a scenario",
	"version: 1\ntraffik: shift":                           "did you mean traffic?",
	"version: 1\ntraffic: incats":                          `s:2: traffic: "incats" is not a pattern; did you mean incast?`,
	"version: 1\n\nmtu: 1500":                              "s:3: mtu must be",
	"version: 1\nhost: {profile: abacus}":                  `s:2: "abacus" is not a host profile`,
	"version: 1\nswitch:\n  buffer: 100":                   "s:3: buffer must be from 5KiB to 1GiB, not 100",
	"version: 1\nwarmup: 1ms":                              "warmup needs a duration",
	"version: 1\ntraffic: {size: 3GiB}":                    "size must be from 0 to 2GiB",
	"version: 1\ntraffic: {pattern: pingpong, load: 0.5}":  "pingpong cannot have a load",
	"version: 1\ntraffic: flows":                           "takes a CSV file",
	"version: 1\nfaults: [{down: a, up: b}]":               "exactly one of",
	"version: 1\nfaults: [{degrade: a}]":                   "takes a rate or a bit-error-rate",
	"version: 1\nsweep: {seeds: 1..3}":                     "did you mean seed?",
	"version: 1\nsweep: {seed: 1..1000000000000}":          "more than 10000 runs",
	"version: 1\ncongestion-control: {threshold: 16}":      "threshold must be from 1 to 15",
	"version: 1\ntraffic: shift\nsweep: {count: [1, -1]}":  "count must be from 1",
	"version: 1\ntraffic: shift\nsweep: {load: [0.5, up]}": `s:3: load: "up" is not a number`,
}

func TestBadScenarios(t *testing.T) {
	for text, want := range badScenarios {
		s, err := Parse("s", []byte(text))
		if err == nil {
			_, err = s.Variants()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}

var sameFlows = []string{
	"src;dst;bytes;start_us;sl\na;b;2000,0;1,500;3,0\n",
	"src;dst;bytes;start_ns;sl\na;b;0,002 MB;1,5E+03;3\n",
	"src\tdst\tbytes\tstart\tsl\na\tb\t2.000,00\t1,5 us\t3\n",
	"src,dst,bytes,start_ms,sl\na,b,\"2,0kB\",\"0,0015\",3\n",
	"```csv\n# source,destination,bytes,Start (usec),Service level\na,b,2000,1.5,3\n```\n",
	"source,destination,bytes,start,sl\na,b,2000,1.5us,3\n",
	"\ufeffMy flows\r\n\r\nSL;Dst;Src;Note;Size (bytes);Start (µs)\r\n3; b; a;\"x;y\";2 000;1.5\r\n;;;;;\r\n",
	"# made by a script\nfrom\tto\tsize\tstart_time_ns\tsl\na\tb\t2kB\t1.5e3\t3.0",
	"source,destination,bytes,start,sl,\n\"a\",\"b\",\"2,000\",1500 ns,3,\nsource,destination,bytes,start,sl,\n",
}

func TestFlowsAsPeopleSaveThem(t *testing.T) {
	want := Flow{From: "a", To: "b", Size: 2000, Start: 1500 * time.Nanosecond, SL: new(uint8(3))}
	for _, text := range sameFlows {
		flows, err := ParseFlows("f", []byte(text))
		if err != nil || len(flows) != 1 {
			t.Fatalf("%q: %v, %v", text, flows, err)
		}
		if flows[0].Line = 0; !reflect.DeepEqual(flows[0], want) {
			t.Errorf("%q: got %+v", text, flows[0])
		}
	}
}

func TestBadFlows(t *testing.T) {
	for text, want := range map[string]string{
		"a,b,100":                             "f:1: there is no row of headings",
		"src,dst,bytes\n":                     "no flows under the headings",
		"src,dst,bytes\n\na,,1":               "f:3: a flow needs a source and a destination",
		"src,dst,bytes\na,b,1,000":            "f:2: the row has 4 cells under 3 headings",
		"src,dst,bytes,start\na,b,1,5":        "or give the unit in the heading",
		"src,dst,bytes,start_min\na,b,1,5":    "or give the unit in the heading",
		"src;dst;bytes\na;b;250.000":          "may be thousands or a fraction",
		"src;dst;bytes\na;b;1,500 MB":         "may be thousands or a fraction",
		"src|dst|bytes|start_us\na|b|1|1,500": "may be thousands or a fraction",
		"src,dst,bytes\na,b,1\n#N/A,,":        "f:3: a flow needs",
		"src,dst,bytes,sl\na,b,1,16":          `f:2: "16" is not an SL`,
		"src,dst,bytes,start\na,b,1,-1 ms":    "f:2: start must be from 0s",
	} {
		if _, err := ParseFlows("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range badScenarios {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("s", data)
		if err != nil || strings.Contains(string(data), "file") || strings.Contains(string(data), "flows") {
			return // a scenario must not make the fuzzer open files
		}
		variants, _ := s.Variants()
		for _, v := range variants {
			if tr := v.Traffic[0]; tr.Count <= 0 || tr.Window <= 0 || *tr.Size > MaxMessage {
				t.Errorf("accepted %+v", tr)
			}
		}
	})
}

func FuzzParseFlows(f *testing.F) {
	for _, text := range sameFlows {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		flows, _ := ParseFlows("f", data)
		for _, flow := range flows {
			if flow.From == "" || flow.Size < 0 || flow.Size > MaxMessage || flow.Start < 0 {
				t.Errorf("accepted %+v", flow)
			}
		}
	})
}
