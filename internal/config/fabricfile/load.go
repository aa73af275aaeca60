package fabricfile

import (
	"errors"
	"regexp"
	"strings"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

// Load reads a fabric from a file in any format that [Parse] knows. Files that it
// names are found relative to it.
func Load(path string) (*plan.Fabric, error) {
	return loadFile(textfile.Source{Name: path, OnDisk: true})
}

// Parse reads softib's YAML, the output of ibnetdiscover with or without -p, or an
// ibsim net file, and tells them apart by content. The fabric is valid. An error
// starts with name and the line. Parse opens no file, so data cannot refer to any.
func Parse(name string, data []byte) (*plan.Fabric, error) {
	return parseData(textfile.Source{Name: name}, data)
}

func loadFile(s textfile.Source) (*plan.Fabric, error) {
	data, err := textfile.Read(s.Name)
	if err != nil {
		return nil, err
	}
	return parseData(s, data)
}

var (
	yamlStart = regexp.MustCompile(`^(\{\s*($|["'a-z])|["']?(version|import|hosts|switches|links|leaf-spine|fat-tree|rail|torus|dragonfly)["']?\s*:)`)
)

func parseData(s textfile.Source, data []byte) (*plan.Fabric, error) {
	text, err := textfile.Decode(s.Name, data)
	if err != nil {
		return nil, err
	}
	// Dumps are tried first, because a login banner before one can look like YAML.
	if f, err := dump.Parse(s, text); !errors.Is(err, dump.ErrNotDump) {
		return f, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, textfile.Errorf(s.Name, 0, "the file is empty")
	}
	for _, line := range textfile.Lines(text) {
		if yamlStart.MatchString(line) {
			return readYAML(s, text)
		}
	}
	return nil, textfile.Errorf(s.Name, 0, `this is not a fabric: want YAML with "version: %d", `+
		"the output of ibnetdiscover or ibnetdiscover -p, or an ibsim net file", formatVersion)
}
