package findings

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/softib/softib/internal/engine/finding"
)

type object = map[string]any

// SARIF returns the report in SARIF 2.1.0, to be encoded as JSON. Files below the working directory have relative names, as code scanning wants.
func (r *Report) SARIF() any {
	rules, results := []object{}, []object{}
	for _, kind := range finding.Kinds() {
		rules = append(rules, object{
			"id": kind.Name, "shortDescription": text(kind.Summary), "fullDescription": text(kind.Summary + ". On hardware: " + kind.Hardware),
			"defaultConfiguration": object{"level": kind.Level},
		})
	}
	for _, f := range r.Findings {
		results = append(results, f.result())
	}
	return object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{"tool": object{"driver": object{"name": "softib", "rules": rules}}, "results": results}},
	}
}

func text(s string) object { return object{"text": s} }

func (f *Finding) result() object {
	places, stacks := []object{}, []object{}
	for i, site := range f.stacks() {
		var frames []object
		for _, frame := range site.Stack {
			frames = append(frames, object{"location": location(frame), "module": frame.Module})
		}
		place := location(site.Stack[max(firstOwn(site.Stack), 0)])
		place["id"], place["message"] = i, text(site.Label)
		places, stacks = append(places, place), append(stacks, object{"message": text(site.Label), "frames": frames})
	}
	first := min(len(places), 1)
	return object{
		"ruleId": f.Name, "level": f.Level, "occurrenceCount": f.Count,
		"message":   text(fmt.Sprintf("%s: %s. On hardware: %s", f.subject(), f.Message, f.Hardware)),
		"locations": places[:first], "relatedLocations": places[first:], "stacks": stacks,
		"properties": object{"host": f.Host, "program": f.Program, "pid": f.PID, "object": f.Object},
	}
}

func location(frame finding.Frame) object {
	physical := object{"address": object{"relativeAddress": frame.Offset}}
	if frame.File != "" && frame.Line > 0 {
		physical = object{"artifactLocation": artifact(frame.File), "region": object{"startLine": frame.Line}}
	} else if frame.Module != "" {
		physical["artifactLocation"] = artifact(frame.Module)
	}
	l := object{"physicalLocation": physical}
	if frame.Function != "" {
		l["logicalLocations"] = []object{{"name": frame.Function, "kind": "function"}}
	}
	return l
}

func artifact(path string) object {
	dir, _ := os.Getwd() // without one, names stay absolute
	uri := url.URL{Path: filepath.ToSlash(path)}
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		uri.Path = filepath.ToSlash(relative)
	} else if filepath.IsAbs(path) {
		uri.Scheme = "file"
	}
	return object{"uri": uri.String()}
}
