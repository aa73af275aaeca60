package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/softib/softib/internal/config/textfile"
)

// Decode stores the document in what out points to. Only fields with a yaml tag are set.
func (d *Document) Decode(out any) error {
	dec := decoder{name: d.name, fields: make(map[reflect.Type]map[string][]int)}
	return dec.value(d.root, reflect.ValueOf(out).Elem(), "the file")
}

type decoder struct {
	name   string
	fields map[reflect.Type]map[string][]int
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, key string) error {
	if n = resolve(n); isNull(n) {
		return nil
	}
	text, hasText := v.Addr().Interface().(encoding.TextUnmarshaler)
	var err error
	switch {
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(n, v.Elem(), key)
	case n.Kind == yaml.ScalarNode && hasText:
		err = text.UnmarshalText([]byte(strings.TrimSpace(n.Value)))
	case v.Kind() == reflect.Slice:
		return d.list(n, v, key)
	case v.Kind() == reflect.Map, v.Kind() == reflect.Struct && len(d.fieldsOf(v.Type())) > 0:
		return d.mapping(n, v, key)
	case n.Kind != yaml.ScalarNode:
		err = errors.New("want a single value, not a list or keys")
	default:
		err = setScalar(v, n.Value)
	}
	if err != nil {
		return textfile.Errorf(d.name, n.Line, "%s: %v", key, err)
	}
	return nil
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, key string) error {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if isNull(resolve(item)) {
			return textfile.Errorf(d.name, item.Line, "%s: this item is empty: fill it in or remove it", key)
		}
		if err := d.value(item, v.Index(i), key); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(n *yaml.Node, v reflect.Value, parent string) error {
	if n.Kind != yaml.MappingNode {
		return textfile.Errorf(d.name, n.Line, "%s: want keys with values, as in \"key: value\"", parent)
	}
	if err := d.merge(n, v, parent); err != nil {
		return err
	}
	seen := make(map[string]int)
	for pair := range slices.Chunk(n.Content, 2) {
		key := resolve(pair[0])
		if first, repeated := seen[key.Value]; repeated {
			return textfile.Errorf(d.name, key.Line, "%s is already given on line %d: keep one", textfile.Quote(key.Value), first)
		}
		if seen[key.Value] = key.Line; key.Value == mergeKey {
			continue
		}
		if err := d.entry(key, pair[1], v, parent); err != nil {
			return err
		}
	}
	return nil
}

const mergeKey = "<<"

// merge applies "<<: *anchor" before the mapping's own keys, so that those win.
func (d *decoder) merge(n *yaml.Node, v reflect.Value, parent string) error {
	merged, _ := child(n, mergeKey)
	if merged == nil {
		return nil
	}
	sources := []*yaml.Node{merged}
	if merged = resolve(merged); merged.Kind == yaml.SequenceNode {
		sources = merged.Content
	}
	for _, source := range slices.Backward(sources) {
		if err := d.mapping(resolve(source), v, parent); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) entry(key, value *yaml.Node, v reflect.Value, parent string) error {
	if v.Kind() == reflect.Struct {
		fields := d.fieldsOf(v.Type())
		index, known := fields[key.Value]
		if !known {
			return textfile.Errorf(d.name, key.Line, "%s has no key %s: %s",
				parent, textfile.Quote(key.Value), Suggest(key.Value, slices.Sorted(maps.Keys(fields))))
		}
		return d.value(value, v.FieldByIndex(index), key.Value)
	}
	k, item := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	if err := d.value(key, k, parent); err != nil {
		return err
	}
	if err := d.value(value, item, key.Value); err != nil {
		return err
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	v.SetMapIndex(k, item)
	return nil
}

func (d *decoder) fieldsOf(t reflect.Type) map[string][]int {
	if d.fields[t] == nil {
		d.fields[t] = make(map[string][]int)
		for _, f := range taggedFields(t) {
			d.fields[t][f.key] = f.index
		}
	}
	return d.fields[t]
}

type field struct {
	key   string
	index []int
}

// knownFields has the result of taggedFields for each type. Finding it anew took half the time of writing a large file.
var knownFields sync.Map

// taggedFields lists a struct's keys in order, with those of embedded structs. The caller must not change the list.
func taggedFields(t reflect.Type) []field {
	if fields, ok := knownFields.Load(t); ok {
		return fields.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); key != "" && key != "-" {
			fields = append(fields, field{key, f.Index})
		}
	}
	knownFields.Store(t, fields)
	return fields
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func setScalar(v reflect.Value, s string) error {
	if v.Kind() == reflect.String {
		v.SetString(s)
		return nil
	}
	switch s = strings.TrimSpace(s); {
	case v.Type() == reflect.TypeFor[time.Duration]():
		t, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
		if err != nil {
			return fmt.Errorf("%s is not a time: want a number with a unit, such as 10s or 250us", textfile.Quote(s))
		}
		v.SetInt(int64(t))
	case v.Kind() == reflect.Bool:
		b, known := booleans[strings.ToLower(s)]
		if !known {
			return fmt.Errorf("want true or false, not %s", textfile.Quote(s))
		}
		v.SetBool(b)
	case v.CanFloat():
		x, err := strconv.ParseFloat(s, 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("want a number, not %s", textfile.Quote(s))
		}
		v.SetFloat(x)
	default:
		return setInteger(v, s)
	}
	return nil
}

// setInteger reads 010 as ten, as YAML 1.2 does.
func setInteger(v reflect.Value, s string) error {
	digits, base := strings.TrimSuffix(strings.ReplaceAll(s, "_", ""), ".0"), 10
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = hex, 16
	}
	if v.CanUint() {
		x, err := strconv.ParseUint(digits, base, v.Type().Bits())
		if err != nil {
			return fmt.Errorf("want a whole number from 0 to %d, not %s", uint64(math.MaxUint64)>>(64-v.Type().Bits()), textfile.Quote(s))
		}
		v.SetUint(x)
		return nil
	}
	x, err := strconv.ParseInt(digits, base, v.Type().Bits())
	if errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("%s is too large", textfile.Quote(s))
	} else if err != nil {
		return fmt.Errorf("want a whole number, not %s", textfile.Quote(s))
	}
	v.SetInt(x)
	return nil
}
