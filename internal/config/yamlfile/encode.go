package yamlfile

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Shortener is a struct that can sometimes be written as one scalar, which its
// UnmarshalText reads.
type Shortener interface {
	Short() (text string, ok bool)
}

// Encode returns a struct as YAML that Decode reads back. Zero fields are left out,
// and a list item or a section that fits on a line is written on one.
func Encode(v any) []byte {
	var b strings.Builder
	treeOf(reflect.ValueOf(v)).block(&b, "", "")
	return []byte(b.String())
}

// A tree is a scalar, a list, or a mapping if it has keys.
type tree struct {
	scalar string
	list   bool
	keys   []string
	items  []tree
}

func treeOf(v reflect.Value) tree {
	v = reflect.Indirect(v)
	if text, ok := textOf(v); ok {
		return tree{scalar: quote(text)}
	}
	var t tree
	switch v.Kind() {
	case reflect.Slice:
		t.list = true
		for i := range v.Len() {
			t.items = append(t.items, treeOf(v.Index(i)))
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(treeOf(a).scalar, treeOf(b).scalar) })
		for _, k := range keys {
			t.keys, t.items = append(t.keys, treeOf(k).scalar), append(t.items, treeOf(v.MapIndex(k)))
		}
	default:
		for _, f := range taggedFields(v.Type()) {
			if item := v.FieldByIndex(f.index); !item.IsZero() {
				t.keys, t.items = append(t.keys, f.key), append(t.items, treeOf(item))
			}
		}
	}
	return t
}

func textOf(v reflect.Value) (string, bool) {
	switch x := v.Interface().(type) {
	case Shortener:
		return x.Short()
	case encoding.TextMarshaler:
		text, err := x.MarshalText()
		return string(text), err == nil
	}
	if k := v.Kind(); k == reflect.Slice || k == reflect.Map || k == reflect.Struct {
		return "", false
	}
	return fmt.Sprint(v.Interface()), true
}

var plain = regexp.MustCompile(`^\w([\w./ -]|:\w)*$`)

// quote relies on Go's escapes being a subset of YAML's.
func quote(s string) string {
	if plain.MatchString(s) && !strings.HasSuffix(s, " ") && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}

func (t tree) flow() string {
	if t.scalar != "" {
		return t.scalar
	}
	parts := make([]string, len(t.items))
	for i, item := range t.items {
		if parts[i] = item.flow(); !t.list {
			parts[i] = t.keys[i] + ": " + parts[i]
		}
	}
	if t.list {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// block writes a list or a mapping, one item on a line. The first line starts with first.
func (t tree) block(b *strings.Builder, first, indent string) {
	const width = 160
	for i, item := range t.items {
		label := "-"
		if !t.list {
			label = t.keys[i] + ":"
		}
		topList := indent == "" && item.list
		switch {
		case len(item.items) == 0 || !topList && len(item.flow()) <= width:
			fmt.Fprintf(b, "%s%s %s\n", first, label, item.flow())
		case t.list:
			item.block(b, first+"- ", indent+"  ")
		default:
			fmt.Fprintf(b, "%s%s\n", first, label)
			item.block(b, indent+"  ", indent+"  ")
		}
		first = indent
	}
}
