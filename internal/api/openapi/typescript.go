package openapi

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/softib/softib/internal/api"
)

// TypeScript returns an interface Routes, which has the request and response type of each
// route that is not a stream, and then those types.
func TypeScript(routes []*api.Declaration) string {
	all, text := schemas{}, new(strings.Builder)
	text.WriteString("export interface Routes {\n")
	for _, d := range routes {
		if d.Response != nil {
			fmt.Fprintf(text, "  %q: [Partial<%s>, %s];\n", d.Name, all.of(d.Request).typeScript(), all.of(d.Response).typeScript())
		}
	}
	text.WriteString("}\n\n")
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(text, "export type %s = %s;\n", name, all[name].typeScript())
	}
	return text.String()
}

// typeScript leaves out null, which the page turns into an empty list.
func (s *schema) typeScript() string {
	switch {
	case s.Ref != "":
		return strings.TrimPrefix(s.Ref, schemaPrefix)
	case s.Items != nil:
		return s.Items.typeScript() + "[]"
	case s.Values != nil:
		return "Record<string, " + s.Values.typeScript() + ">"
	case s.Type[0] == "integer":
		return "number"
	case s.Type[0] != "object":
		return s.Type[0]
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		mark := ""
		if s.optional[name] {
			mark = "?"
		}
		fields = append(fields, name+mark+": "+s.Properties[name].typeScript())
	}
	return "{" + strings.Join(fields, "; ") + "}"
}
