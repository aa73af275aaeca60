package yamlfile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

type sample struct {
	Name  string           `yaml:"name"`
	Count uint8            `yaml:"count"`
	On    *bool            `yaml:"on"`
	Wait  time.Duration    `yaml:"wait"`
	Sizes map[string][]int `yaml:"sizes"`
	Items []sample         `yaml:"items"`
}

func decode(text string) (s sample, err error) {
	doc, err := Parse("f", text)
	if err == nil {
		err = doc.Decode(&s)
	}
	return s, err
}

func TestDecode(t *testing.T) {
	got, err := decode("name: 007\ncount: 010\non: No\nwait: 2 ms\nsizes: {a: 0x10}\nitems: [&x {count: 1, name: a}, {<<: *x, name: b}]")
	want := sample{"007", 10, new(false), 2 * time.Millisecond, map[string][]int{"a": {16}}, []sample{{Name: "a", Count: 1}, {Name: "b", Count: 1}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestErrors(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for text, want := range map[string]string{
		"# nothing":               "f: the file is empty",
		"name: a\nname: b":        `f:2: "name" is already given on line 1`,
		"\ncuont: 1":              "f:2: the file has no key \"cuont\": did you mean count?",
		"count: 256":              "f:1: count: want a whole number from 0 to 255",
		"wait: 5":                 "f:1: wait: \"5\" is not a time",
		"name: [a]":               "f:1: name: want a single value",
		"items:\n-\n":             "f:2: items: this item is empty",
		"sizes:\n\ta: 1":          "indent with spaces",
		"name: a\n---\nname: b":   "f:2: a second YAML document",
		"items: &a [{items: *a}]": "nested deeper than the limit",
		laughs:                    "more than the limit of 2000000 values",
		strings.Repeat("[", 40) + strings.Repeat("]", 40): "nested deeper than the limit",
	} {
		if _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: error = %v, want %q", text, err, want)
		}
	}
}

func FuzzEncodeKeepsText(f *testing.F) {
	for _, s := range []string{"a", "null", "a: b", "a:b", " a", "a #b", "[a]", "\x1b\n", "é\u00a0\u2028", "~", "a,b", strings.Repeat("long ", 50)} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		s = strings.ToValidUTF8(s, "")
		want := sample{Name: s, Items: []sample{{Name: s, Items: []sample{{Name: s}}}}}
		if got, err := decode(string(Encode(want))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", Encode(want), got, err)
		}
	})
}
