package api

import (
	"encoding"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A Field is one field of a request or response. Two struct tags say how a request's is checked:
//
//	range:"0..15"  bounds a number, or each number of a list or map. The upper bound may be left out.
//	               Zero means that the field was left out, and passes, unless the field is a pointer.
//	trim:"no"      keeps the spaces around a string, as in a document or a path.
type Field struct {
	// Name is the field's name in JSON.
	Name string
	reflect.StructField
}

// wholeRequest stands for a field when an error concerns the request itself.
var wholeRequest = Field{Name: "the request"}

// Fields returns the fields that a struct has in JSON, with those of the structs that it embeds.
func Fields(t reflect.Type) (list []Field) {
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if !f.IsExported() || name == "-" || f.Anonymous && name == "" {
			continue
		}
		if name == "" {
			name = f.Name
		}
		list = append(list, Field{name, f})
	}
	return list
}

// Range returns the bounds in the field's tag. A bound that is not given is infinite.
func (f Field) Range() (low, high float64) {
	lowText, highText, _ := strings.Cut(f.Tag.Get("range"), "..")
	return parseBound(lowText, math.Inf(-1)), parseBound(highText, math.Inf(1))
}

func parseBound(text string, otherwise float64) float64 {
	if text == "" {
		return otherwise
	}
	whole, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		panic("api: " + text + " in a range tag is not a whole number")
	}
	return float64(whole)
}

// Check trims the strings of the request that req points to, and holds its numbers to their
// ranges. It copies the lists that it trims, so the caller's own stay as they were.
func Check(req any) error { return wholeRequest.check(reflect.ValueOf(req).Elem(), false) }

// check is told by given whether a zero in v was asked for, and is not just a field left out.
func (f Field) check(v reflect.Value, given bool) error {
	switch kind := v.Kind(); {
	case isText(v.Type()) || isBytes(v.Type()):
	case kind == reflect.String && f.Tag.Get("trim") != "no":
		v.SetString(strings.TrimSpace(v.String()))
	case kind == reflect.Struct:
		for _, inner := range Fields(v.Type()) {
			if err := inner.check(v.FieldByIndex(inner.Index), false); err != nil {
				return err
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(copyOf(v.Elem()).Addr())
		return f.check(v.Elem(), true)
	case kind == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			if err := f.element().check(v.Index(i), true); err != nil {
				return err
			}
		}
	case kind == reflect.Map:
		for _, element := range v.Seq2() {
			if err := f.check(copyOf(element), true); err != nil {
				return err
			}
		}
	case isNumber(v.Type()) && (given || !v.IsZero()):
		return f.checkNumber(v)
	}
	return nil
}

// element returns the field under the name by which errors call one element of its list.
func (f Field) element() Field { return Field{"each of " + f.Name, f.StructField} }

func copyOf(v reflect.Value) reflect.Value {
	duplicate := reflect.New(v.Type()).Elem()
	duplicate.Set(v)
	return duplicate
}

func (f Field) checkNumber(v reflect.Value) error {
	low, high := f.Range()
	if n := v.Convert(reflect.TypeFor[float64]()).Float(); n >= low && n <= high && !math.IsInf(n, 0) {
		return nil
	}
	if v.CanFloat() {
		return f.refuse(v.Type(), fmt.Sprint(v.Float()))
	}
	return f.refuse(v.Type(), fmt.Sprintf("%d", v.Interface()))
}

// refuse says that the field wants a value of type t, and was given something else.
func (f Field) refuse(t reflect.Type, given string) error {
	const longest = 40
	if n, err := strconv.ParseUint(given, 10, 64); err == nil && strings.Contains(f.Tag.Get("range"), "0x") {
		given = fmt.Sprintf("%#x", n)
	} else if letters := []rune(given); len(letters) > longest {
		given = string(letters[:longest]) + "..."
	}
	return fmt.Errorf("%s must be %s, not %s", f.Name, f.want(t), given)
}

// libraryTypes describes the types whose own errors are not fit for users.
var libraryTypes = map[reflect.Type]string{
	reflect.TypeFor[netip.Addr]():     "an IP address, such as 10.1.0.1",
	reflect.TypeFor[netip.Prefix]():   "an IP address with the length of its prefix, such as 10.1.0.0/24",
	reflect.TypeFor[netip.AddrPort](): "an IP address and a port, such as 127.0.0.1:2049",
	reflect.TypeFor[time.Time]():      "a time, such as 2006-01-02T15:04:05Z",
	reflect.TypeFor[time.Duration]():  "a whole number of nanoseconds, 0 or more",
}

// want puts into words what a value of type t may be.
func (f Field) want(t reflect.Type) string {
	switch kind := t.Kind(); {
	case libraryTypes[t] != "":
		return libraryTypes[t]
	case isText(t) || kind == reflect.String:
		return "a string"
	case isBytes(t):
		return "a string in base64"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice || kind == reflect.Array:
		return "a list"
	case !isNumber(t):
		return "an object"
	}
	zero := reflect.Zero(t)
	noun := "a whole number"
	if zero.CanFloat() {
		noun = "a number"
	}
	switch low, high, _ := strings.Cut(f.Tag.Get("range"), ".."); {
	case high != "":
		return fmt.Sprintf("%s from %s to %s", noun, low, high)
	case low != "":
		return fmt.Sprintf("%s, %s or more", noun, low)
	case zero.CanUint():
		return fmt.Sprintf("%s from 0 to %d", noun, uint64(math.MaxUint64)>>(64-t.Bits()))
	}
	return noun
}

// isText reports whether a type reads itself from a JSON string, as a GUID does.
func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func isNumber(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return zero.CanInt() || zero.CanUint() || zero.CanFloat()
}
