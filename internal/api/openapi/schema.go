package openapi

import (
	"encoding"
	"math"
	"path"
	"reflect"
	"strings"

	"github.com/softib/softib/internal/api"
)

const schemaPrefix = "#/components/schemas/"

// A schema is the JSON Schema of a Go type.
type schema struct {
	Ref             string             `json:"$ref,omitempty"`
	Type            []string           `json:"type,omitempty"`
	Minimum         *float64           `json:"minimum,omitempty"`
	Maximum         *float64           `json:"maximum,omitempty"`
	ContentEncoding string             `json:"contentEncoding,omitempty"`
	Items           *schema            `json:"items,omitempty"`
	Properties      map[string]*schema `json:"properties,omitempty"`
	Values          *schema            `json:"additionalProperties,omitempty"`

	// optional has the properties that a response leaves out when they are zero.
	optional map[string]bool
	goType   reflect.Type
}

// schemas holds the schema of each struct, by name.
type schemas map[string]*schema

func typed(names ...string) *schema { return &schema{Type: names} }

func (all schemas) of(t reflect.Type) *schema {
	if t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return typed("string")
	}
	switch t.Kind() {
	case reflect.Pointer:
		return all.of(t.Elem())
	case reflect.String:
		return typed("string")
	case reflect.Bool:
		return typed("boolean")
	case reflect.Float32, reflect.Float64:
		return typed("number")
	case reflect.Map:
		return &schema{Type: []string{"object", "null"}, Values: all.of(t.Elem())}
	case reflect.Slice, reflect.Array:
		if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
			return &schema{Type: []string{"string", "null"}, ContentEncoding: "base64"}
		}
		return &schema{Type: []string{"array", "null"}, Items: all.of(t.Elem())}
	case reflect.Struct:
		return &schema{Ref: schemaPrefix + all.define(t)}
	}
	return typed("integer")
}

// define adds a struct and returns its name. If another package's struct has taken the
// name, this one gets that of its package in front.
func (all schemas) define(t reflect.Type) string {
	name := t.Name()
	if other := all[name]; other != nil && other.goType != t {
		name = path.Base(t.PkgPath()) + "_" + name
	}
	if all[name] != nil {
		return name
	}
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, optional: map[string]bool{}, goType: t}
	all[name] = s
	for _, f := range api.Fields(t) {
		s.Properties[f.Name] = all.of(f.Type).bounded(f)
		s.optional[f.Name] = strings.Contains(f.Tag.Get("json"), ",omit")
	}
	return name
}

// bounded gives a number the range of its field.
func (s *schema) bounded(f api.Field) *schema {
	low, high := f.Range()
	if s.Items != nil || s.Values != nil || math.IsInf(low, 0) {
		return s
	}
	if f.Type.Kind() != reflect.Pointer {
		low = min(low, 0) // which stands for the default
	}
	if s.Minimum = &low; !math.IsInf(high, 0) {
		s.Maximum = &high
	}
	return s
}
