package openapi

import (
	"reflect"
	"strings"

	"github.com/softib/softib/internal/api"
)

type object = map[string]any

// Document returns the OpenAPI description of the routes, ready to be written as JSON. It also
// has a GET for each of aliases, which maps a further path to the view that it serves.
func Document(title string, routes []*api.Declaration, aliases map[string]*api.Declaration) any {
	all, paths := schemas{}, object{}
	for _, d := range routes {
		post := all.operation(d)
		post["operationId"] = strings.ReplaceAll(d.Name, "/", "_")
		post["requestBody"] = object{"content": all.asJSON(d.Request)}
		item := object{"post": post}
		if d.Reach == api.Views && d.Request == reflect.TypeFor[api.None]() {
			item["get"] = all.operation(d)
		}
		paths[d.Path()] = item
	}
	for path, d := range aliases {
		paths[path] = object{"get": all.operation(d)}
	}
	return object{
		"openapi":    "3.1.0",
		"info":       object{"title": title, "version": "1", "description": "A field that is left out is zero. An empty list may be null."},
		"security":   []object{{"token": []string{}}},
		"paths":      paths,
		"components": object{"schemas": all, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	}
}

func (all schemas) asJSON(t reflect.Type) object {
	return object{"application/json": object{"schema": all.of(t)}}
}

func (all schemas) operation(d *api.Declaration) object {
	tag, content := "actions", object{d.ContentType: object{}}
	if d.Reach == api.Views {
		tag = "views"
	}
	if d.Response != nil {
		content = all.asJSON(d.Response)
	}
	return object{"summary": d.Summary, "tags": []string{tag}, "responses": object{
		"200":     object{"description": "Done", "content": content},
		"default": object{"description": "Refused, with the cause", "content": all.asJSON(reflect.TypeFor[api.Failure]())},
	}}
}
