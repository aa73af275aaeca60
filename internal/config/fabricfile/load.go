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
func Load(path string) (*plan.Fabric, error) { return finish(LoadDraft(path)) }

// LoadDraft is Load for a caller that may still choose the adapters' model.
func LoadDraft(path string) (Draft, error) {
	return loadFile(textfile.Source{Name: path, OnDisk: true})
}

// Parse reads softib's YAML, the output of ibnetdiscover with or without -p, or an
// ibsim net file, and tells them apart by content. The fabric is valid. An error
// starts with name and the line. Parse opens no file, so data cannot refer to any.
func Parse(name string, data []byte) (*plan.Fabric, error) { return finish(ParseDraft(name, data)) }

// ParseDraft is Parse for a caller that may still choose the adapters' model.
func ParseDraft(name string, data []byte) (Draft, error) {
	return parseData(textfile.Source{Name: name}, data)
}

func finish(d Draft, err error) (*plan.Fabric, error) {
	if err != nil {
		return nil, err
	}
	return d.Finish(), nil
}

func loadFile(s textfile.Source) (Draft, error) {
	data, err := textfile.Read(s.Name)
	if err != nil {
		return Draft{}, err
	}
	return parseData(s, data)
}

var (
	yamlStart = regexp.MustCompile(`^(\{\s*($|["'a-z])|["']?(version|import|hosts|switches|links|leaf-spine|fat-tree|rail|torus|dragonfly)["']?\s*:)`)
)

func parseData(s textfile.Source, data []byte) (Draft, error) {
	text, err := textfile.Decode(s.Name, data)
	if err != nil {
		return Draft{}, err
	}
	// Dumps are tried first, because a login banner before one can look like YAML.
	if f, err := dump.Parse(s, text); err == nil {
		return draftOfDump(f), nil
	} else if !errors.Is(err, dump.ErrNotDump) {
		return Draft{}, err
	}
	if strings.TrimSpace(text) == "" {
		return Draft{}, textfile.Errorf(s.Name, 0, "the file is empty")
	}
	for _, line := range textfile.Lines(text) {
		if yamlStart.MatchString(line) {
			return readYAML(s, text)
		}
	}
	return Draft{}, textfile.Errorf(s.Name, 0, `this is not a fabric: want YAML with "version: %d", `+
		"the output of ibnetdiscover or ibnetdiscover -p, or an ibsim net file", formatVersion)
}
