package findings

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/softib/softib/internal/engine/finding"
)

// An object is a part of SARIF that comes once or a few times. Those that come with each frame of a stack
// are structs, which encode several times faster.
type object = map[string]any

type message struct {
	Text string `json:"text"`
}

type stack struct {
	Message message      `json:"message"`
	Frames  []stackFrame `json:"frames"`
}

type stackFrame struct {
	Location *location `json:"location"`
	Module   string    `json:"module"`
}

type location struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation,omitzero"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
		Address object `json:"address,omitempty"`
	} `json:"physicalLocation"`
	Logical []logicalLocation `json:"logicalLocations,omitempty"`
}

type logicalLocation struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// A place is the location that stands for a whole stack.
type place struct {
	*location
	ID      int     `json:"id"`
	Message message `json:"message"`
}

// WriteSARIF writes the report in SARIF 2.1.0. Files below the working directory have relative names, as code scanning wants.
// The text is not indented, because SARIF nests so deeply that most of it would be spaces.
func (r *Report) WriteSARIF(to io.Writer) error {
	rules, results := []object{}, []object{}
	for _, kind := range finding.Kinds() {
		rules = append(rules, object{
			"id": kind.Name, "shortDescription": message{kind.Summary}, "fullDescription": message{kind.Summary + ". On hardware: " + kind.Hardware},
			"defaultConfiguration": object{"level": kind.Level},
		})
	}
	dir, _ := os.Getwd() // without one, names stay absolute
	for _, f := range r.Findings {
		results = append(results, f.result(dir))
	}
	return json.NewEncoder(to).Encode(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{"tool": object{"driver": object{"name": "softib", "rules": rules}}, "results": results}},
	})
}

func (f *Finding) result(dir string) object {
	places, stacks := []place{}, []stack{}
	for i, site := range f.stacks() {
		var frames []stackFrame
		for _, frame := range site.Stack {
			frames = append(frames, stackFrame{locate(frame, dir), frame.Module})
		}
		places = append(places, place{frames[max(firstOwn(site.Stack), 0)].Location, i, message{site.Label}})
		stacks = append(stacks, stack{message{site.Label}, frames})
	}
	first := min(len(places), 1)
	return object{
		"ruleId": f.Name, "level": f.Level, "occurrenceCount": f.Count,
		"message":   message{fmt.Sprintf("%s: %s. On hardware: %s", f.subject(), f.Message, f.Hardware)},
		"locations": places[:first], "relatedLocations": places[first:], "stacks": stacks,
		"properties": object{"host": f.Host, "program": f.Program, "pid": f.PID, "object": f.Object},
	}
}

func locate(frame finding.Frame, dir string) *location {
	l := new(location)
	if p := &l.Physical; frame.File != "" && frame.Line > 0 {
		p.Artifact.URI, p.Region.StartLine = uriOf(frame.File, dir), frame.Line
	} else if p.Address = (object{"relativeAddress": frame.Offset}); frame.Module != "" {
		p.Artifact.URI = uriOf(frame.Module, dir)
	}
	if frame.Function != "" {
		l.Logical = []logicalLocation{{frame.Function, "function"}}
	}
	return l
}

// uriOf returns a relative URI for a file below dir.
func uriOf(path, dir string) string {
	uri := url.URL{Path: filepath.ToSlash(path)}
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		uri.Path = filepath.ToSlash(relative)
	} else if filepath.IsAbs(path) {
		uri.Scheme = "file"
	}
	return uri.String()
}
