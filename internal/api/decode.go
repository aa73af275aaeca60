package api

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Decode reads a request from JSON into what req points to, and then calls [Check]. An empty
// body is an empty request. An error is one plain sentence, which names the field at fault.
func Decode(body []byte, req any) error {
	if body = bytes.TrimSpace(body); len(body) == 0 {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(json.RawMessage))); ok {
		return fmt.Errorf("the request is not valid JSON; look at byte %d of its %d", syntax.Offset, len(body))
	}
	if err := wholeRequest.decode(body, reflect.ValueOf(req).Elem()); err != nil {
		return err
	}
	return Check(req)
}

// decode takes valid JSON apart one level at a time, so that it knows which field an error belongs to.
func (f Field) decode(text json.RawMessage, v reflect.Value) error {
	switch kind := v.Kind(); {
	case string(text) == "null":
		return nil
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return f.decode(text, v.Elem())
	case isText(v.Type()):
		return f.decodeText(text, v)
	case kind == reflect.Struct:
		return f.decodeStruct(text, v)
	case kind == reflect.Slice && !isBytes(v.Type()):
		return f.decodeList(text, v)
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return f.decodeMap(text, v)
	}
	return f.unmarshal(text, v.Type(), v.Addr().Interface())
}

// unmarshal is json.Unmarshal with our words for a value that is not of type want.
func (f Field) unmarshal(text json.RawMessage, want reflect.Type, into any) error {
	switch {
	case json.Unmarshal(text, into) == nil:
		return nil
	case text[0] == '[':
		return f.refuse(want, "a list")
	case text[0] == '{':
		return f.refuse(want, "an object")
	}
	return f.refuse(want, string(text))
}

func (f Field) decodeText(text json.RawMessage, v reflect.Value) error {
	var s string
	if err := f.unmarshal(text, v.Type(), &s); err != nil {
		return err
	}
	if s = strings.TrimSpace(s); s == "" {
		return nil // a field of a form that was left blank
	}
	return f.setText(s, v)
}

func (f Field) setText(s string, v reflect.Value) error {
	switch err := v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s)); {
	case err == nil:
		return nil
	case libraryTypes[v.Type()] != "":
		return f.refuse(v.Type(), fmt.Sprintf("%q", s))
	default:
		return fmt.Errorf("%s: %w", f.Name, err)
	}
}

// decodeStruct refuses a field that it does not know. A misspelt one would otherwise be left
// out in silence, and for some routes leaving a field out means "all".
func (f Field) decodeStruct(text json.RawMessage, v reflect.Value) error {
	var members map[string]json.RawMessage
	if err := f.unmarshal(text, v.Type(), &members); err != nil {
		return err
	}
	fields := Fields(v.Type())
	for _, name := range slices.Sorted(maps.Keys(members)) {
		i := slices.IndexFunc(fields, func(known Field) bool { return strings.EqualFold(known.Name, name) })
		if i < 0 {
			return f.unknownField(name, fields)
		}
		if err := fields[i].decode(members[name], v.FieldByIndex(fields[i].Index)); err != nil {
			return err
		}
	}
	return nil
}

func (f Field) unknownField(name string, known []Field) error {
	if len(known) == 0 {
		return fmt.Errorf("%s takes no fields, but has %.40q", f.Name, name)
	}
	var names []string
	for _, field := range known {
		names = append(names, field.Name)
	}
	return fmt.Errorf("%s has an unknown field %.40q; it takes %s", f.Name, name, strings.Join(names, ", "))
}

func (f Field) decodeList(text json.RawMessage, v reflect.Value) error {
	var items []json.RawMessage
	if err := f.unmarshal(text, v.Type(), &items); err != nil {
		return err
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := f.element().decode(item, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (f Field) decodeMap(text json.RawMessage, v reflect.Value) error {
	var members map[string]json.RawMessage
	if err := f.unmarshal(text, v.Type(), &members); err != nil {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		element := reflect.New(v.Type().Elem()).Elem()
		if err := (Field{fmt.Sprintf("%.40s", key), f.StructField}).decode(members[key], element); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(strings.TrimSpace(key)).Convert(v.Type().Key()), element)
	}
	return nil
}
