package findings

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/internal/engine/finding"
)

//go:embed stock.supp
var stockText string

// A Suppression hides the findings that have some names and, if it says so, a place in their stack.
type Suppression struct {
	name *regexp.Regexp
	// place is nil for any.
	place *regexp.Regexp
}

// ReadSuppressions reads a file with a line "NAME" or "NAME:PLACE" for each.
func ReadSuppressions(path string) ([]Suppression, error) {
	text, err := textfile.ReadText(path)
	if err != nil {
		return nil, err
	}
	return parseSuppressions(path, text)
}

func parseSuppressions(file, text string) (list []Suppression, err error) {
	var names []string
	for _, kind := range finding.Kinds() {
		names = append(names, kind.Name)
	}
	for number, line := range textfile.Lines(text) {
		if line, _, _ = strings.Cut(" "+strings.ReplaceAll(line, "\t", " "), " #"); strings.TrimSpace(line) == "" {
			continue
		}
		name, place, hasPlace := strings.Cut(line, ":")
		name, place = strings.TrimSpace(name), strings.TrimSpace(place)
		var s Suppression
		if s.name, err = pattern("^", name); err == nil && hasPlace {
			s.place, err = pattern("(^|/)", place) // a path matches by its last parts too
		}
		switch {
		case err != nil:
			return nil, textfile.Errorf(file, number, "the line is not usable as a pattern: %v", err)
		case !slices.ContainsFunc(names, s.name.MatchString):
			return nil, textfile.Errorf(file, number, "no finding is named %s (a line is NAME or NAME:PLACE): %s", textfile.Quote(name), yamlfile.Suggest(name, names))
		case hasPlace && place == "":
			return nil, textfile.Errorf(file, number, "the place is missing: give a function, FILE, FILE:LINE or library, or leave out the colon")
		}
		list = append(list, s)
	}
	return list, nil
}

// pattern takes a text in which * stands for any characters.
func pattern(start, text string) (*regexp.Regexp, error) {
	return regexp.Compile(start + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") + "$")
}

// suppresses reports whether any of a list matches a finding's name, and one of the words for its places.
func suppresses(list []Suppression, name string, places []string) bool {
	return slices.ContainsFunc(list, func(s Suppression) bool {
		return s.name.MatchString(name) && (s.place == nil || slices.ContainsFunc(places, s.place.MatchString))
	})
}

// modulesOf returns the words for a stack's places that need no symbols.
func modulesOf(s *finding.Stack) (places []string) {
	if s != nil {
		for _, call := range s.Calls {
			if call.Module != nil {
				places = append(places, call.Module.Path(), fmt.Sprintf("%s+%#x", call.Module.Path(), call.Offset))
			}
		}
	}
	return places
}

// sourcesOf returns the other words.
func sourcesOf(s *finding.Stack) (places []string) {
	for _, frame := range s.Frames() {
		places = append(places, frame.Function, frame.File, frame.Location())
	}
	return places
}
