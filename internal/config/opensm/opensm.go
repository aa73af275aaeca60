package opensm

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// Files are the paths of a site's OpenSM files. Any may be empty. Those that
// Conf names are read too, unless another is given here.
type Files struct {
	Conf        string `yaml:"conf"`
	Partitions  string `yaml:"partitions"`
	QoSPolicy   string `yaml:"qos-policy"`
	NodeNameMap string `yaml:"node-name-map"`
}

// Read sets the fabric's sections and node names from OpenSM's files. Whatever
// it does not act on is named in f.Warnings. The fabric must be valid, or have no
// nodes. After an error it is unchanged.
func Read(f *plan.Fabric, files Files) error { return readWith(f, files, textfile.ReadText) }

// An openSMReader reads one file after another into a copy of a fabric.
type openSMReader struct {
	textfile.Report
	*plan.Fabric
	files Files
	read  func(path string) (string, error)
}

func readWith(f *plan.Fabric, files Files, read func(string) (string, error)) error {
	draft := *f
	draft.Nodes, draft.Managers, draft.Warnings = slices.Clone(f.Nodes), slices.Clone(f.Managers), slices.Clone(f.Warnings)
	r := &openSMReader{Fabric: &draft, files: files, read: read}
	for _, step := range []struct {
		path  *string
		parse func(text string) error
	}{
		{&r.files.Conf, r.readConf},
		{&r.files.NodeNameMap, r.readNameMap},
		{&r.files.Partitions, r.readPartitions},
		{&r.files.QoSPolicy, r.readQoSPolicy},
	} {
		if *step.path == "" {
			continue
		}
		text, err := read(*step.path)
		if err != nil {
			return err
		}
		r.Report = textfile.Report{File: *step.path}
		if err := step.parse(text); err != nil {
			return err
		}
		if err := draft.ValidatePolicies(); err != nil {
			return r.Errorf(0, "%v", err)
		}
		draft.Warnings = append(draft.Warnings, r.Finish()...)
	}
	*f = draft
	return nil
}

// configLines yields the lines that are not empty once their comment is gone.
func configLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for number, line := range textfile.Lines(strings.ReplaceAll(text, "\u00a0", " ")) {
			line, _, _ = strings.Cut(line, "#")
			if line = strings.TrimSpace(line); line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// locate finds a file that opensm.conf names. A site's files are usually copied into
// one directory, so one beside opensm.conf comes before the path itself.
func (r *openSMReader) locate(line int, name string) string {
	dir := filepath.Dir(r.File)
	given := name
	if !filepath.IsAbs(name) {
		given = filepath.Join(dir, name)
	}
	candidates := []string{filepath.Join(dir, filepath.Base(name)), given}
	if !filepath.IsAbs(name) {
		slices.Reverse(candidates)
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	r.Warn(line, "%s is not there, nor beside this file, and is skipped", name)
	return ""
}

// readNameMap reads lines of a node GUID and a name in quotes. The name takes the
// place of the description in naming the node; the description itself stays.
func (r *openSMReader) readNameMap(text string) error {
	index := plan.NewIndex(r.Fabric)
	names := make(map[int]int) // the line that renamed each node
	for number, line := range textfile.Lines(text) {
		if line == "" || line[0] == '#' {
			continue
		}
		c := textfile.Cursor(line)
		guid, err := ib.ParseGUID(c.Word())
		name, quoted := c.Between('"', '"')
		if !quoted {
			name, _, _ = strings.Cut(string(c), "#")
		}
		if name = strings.TrimSpace(name); err != nil || name == "" || name[0] == '"' {
			return r.Errorf(number, `want a GUID and a name, as in 0x0002c903007b78b0 "leaf1"`)
		}
		e, known := index.ByGUID(guid)
		if !known {
			r.Warn(number, "no node of the fabric has the GUID %v", guid)
			continue
		}
		if first := names[e.Node]; first != 0 {
			r.Warn(number, "%v already has a name on line %d, which is kept", guid, first)
			continue
		}
		names[e.Node] = number
		nodename.FromMap(&r.Nodes[e.Node], name)
	}
	r.separateNames(names)
	return nil
}

// separateNames falls back on the GUID for mapped names that cannot stand.
func (r *openSMReader) separateNames(lines map[int]int) {
	uses := make(map[string]int)
	hosts := make(map[string]bool)
	for i := range r.Nodes {
		uses[r.Nodes[i].Name]++
		hosts[r.Nodes[i].Host] = true
	}
	plain := make(map[string]bool) // names that the map did not give
	for i := range r.Nodes {
		plain[r.Nodes[i].Name] = plain[r.Nodes[i].Name] || lines[i] == 0
	}
	for i := range r.Nodes {
		if n := &r.Nodes[i]; lines[i] != 0 && (uses[n.Name] > 1 || hosts[n.Name] || plain[n.Host] || plan.CheckName(n) != nil) {
			wanted := n.Name
			n.Host, n.Device = "", ""
			nodename.FromGUID(n)
			r.Warn(lines[i], "the name %s is taken or too long, so the node is named %s", textfile.Quote(wanted), n.Name)
		}
	}
}
