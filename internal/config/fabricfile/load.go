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
	return finish(loadFile(textfile.Source{Name: path, OnDisk: true}))
}

// Parse reads softib's YAML, or any format of package dump that has cables,
// and tells them apart by content. The fabric is valid. An error
// starts with name and the line. Parse opens no file, so data cannot refer to any.
func Parse(name string, data []byte) (*plan.Fabric, error) {
	return finish(ParseDraft(textfile.Source{Name: name}, data))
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
	return ParseDraft(s, data)
}

var (
	yamlStart = regexp.MustCompile(`^(\{\s*($|["'a-z])|["']?(version|import|hosts|switches|links|leaf-spine|fat-tree|rail|torus|dragonfly)["']?\s*:)`)
)

// ReadAny is [Parse] for a caller that also wants what a file says about ports, or a file with no cables.
func ReadAny(s textfile.Source, data []byte) (*dump.File, error) {
	file, draft, err := readAny(s, data)
	if err == nil && file.Fabric != nil {
		draft.Finish()
	}
	return file, err
}

// ParseDraft is [Parse] for a caller that may still choose the adapters' model.
func ParseDraft(s textfile.Source, data []byte) (Draft, error) {
	file, draft, err := readAny(s, data)
	if err == nil && file.Fabric == nil {
		return Draft{}, NoCables(file)
	}
	return draft, err
}

// NoCables returns the error for a file that has no cables, where they are needed.
func NoCables(file *dump.File) error {
	what := file.Format.String() + " with no cables"
	switch file.Format {
	case dump.Ibqueryerrors, dump.Perfquery:
		what = file.Format.String() + ", which has counters but no cables"
	case dump.Database:
		what += ", since its table START_LINKS is missing or empty"
	default:
	}
	return textfile.Errorf(file.Name, 0, `this is %s: give it beside a file that has them, as in "softib doctor -f cluster.topo -f %s"`, what, file.Name)
}

func readAny(s textfile.Source, data []byte) (*dump.File, Draft, error) {
	text, err := textfile.Decode(s.Name, data)
	if err != nil {
		return nil, Draft{}, err
	}
	// Dumps are tried first, because a login banner before one can look like YAML.
	if file, err := dump.Read(s, text); err == nil {
		return file, draftOfDump(file), nil
	} else if !errors.Is(err, dump.ErrNotDump) {
		return nil, Draft{}, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, Draft{}, textfile.Errorf(s.Name, 0, "the file is empty")
	}
	for _, line := range textfile.Lines(text) {
		if yamlStart.MatchString(line) {
			draft, err := readYAML(s, text)
			if err != nil {
				return nil, Draft{}, err
			}
			f := draft.Fabric
			return &dump.File{Name: s.Name, Format: dump.FabricFile, Fabric: f, AllCables: make([]bool, len(f.Nodes)), Warnings: f.Warnings}, draft, nil
		}
	}
	return nil, Draft{}, textfile.Errorf(s.Name, 0, `this is not a fabric: want YAML with "version: %d", a snapshot, the output of ibnetdiscover or iblinkinfo, `+
		"a .lst, .db_csv or .net_dump file, Slurm's topology.conf, or an ibsim net file", formatVersion)
}
