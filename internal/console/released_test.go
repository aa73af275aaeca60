package console

import (
	"encoding/json"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// These types read as much of an OpenAPI document as the test needs.
type (
	schema struct {
		Ref        string `json:"$ref"`
		Type       []string
		Items      *schema
		Values     *schema `json:"additionalProperties"`
		Properties map[string]*schema
	}
	body struct {
		Content map[string]struct{ Schema *schema }
	}
	operation struct {
		Tags        []string
		RequestBody body
		Responses   map[string]body
	}
	document struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]*schema }
	}
)

// fields lists each field below s as PATH:TYPE, such as "out[].at:string".
func (d *document) fields(s *schema, at string) (list []string) {
	const deepest = 8 // a type may contain itself
	switch {
	case strings.Count(at, ".") > deepest:
		return nil
	case s.Ref != "":
		return d.fields(d.Components.Schemas[path.Base(s.Ref)], at)
	case s.Items != nil:
		return d.fields(s.Items, at+"[]")
	case s.Values != nil:
		return d.fields(s.Values, at+"{}")
	case s.Type[0] != "object":
		return []string{at + ":" + s.Type[0]}
	}
	for name, property := range s.Properties {
		list = append(list, d.fields(property, at+"."+name)...)
	}
	return list
}

// facts lists what an operation promises, in the words of released-routes.txt.
func (d *document) facts(op operation) []string {
	list := op.Tags
	for side, b := range map[string]body{"in": op.RequestBody, "out": op.Responses["200"]} {
		for contentType, content := range b.Content {
			if list = append(list, contentType); content.Schema != nil {
				list = append(list, d.fields(content.Schema, side)...)
			}
		}
	}
	return list
}

func TestReleasedRoutesAndFieldsAreKept(t *testing.T) {
	var now document
	text, errEncode := json.Marshal(OpenAPI())
	released, errRead := os.ReadFile("testdata/released-routes.txt")
	if err := errors.Join(errEncode, errRead, json.Unmarshal(text, &now)); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(released)) {
		words := strings.Fields(line)
		if words[0] == "#" {
			continue
		}
		method, route := words[0], words[1]
		has := now.facts(now.Paths[route][method])
		if lost := slices.DeleteFunc(words[2:], func(fact string) bool { return slices.Contains(has, fact) }); len(lost) > 0 {
			t.Errorf("%s %s has lost %v", method, route, lost)
		}
	}
}
