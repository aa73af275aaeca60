package topology

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
)

// OpenSMFiles are the paths of a site's OpenSM files. Any may be empty. Those that
// Conf names are read too, unless another is given here.
type OpenSMFiles struct {
	Conf        string `yaml:"conf"`
	Partitions  string `yaml:"partitions"`
	QoSPolicy   string `yaml:"qos-policy"`
	NodeNameMap string `yaml:"node-name-map"`
}

// ReadOpenSM sets the fabric's sections and node names from OpenSM's files. Whatever
// it does not act on is named in f.Warnings. The fabric must be valid, or have no
// nodes. After an error it is unchanged.
func (f *Fabric) ReadOpenSM(files OpenSMFiles) error { return f.readOpenSM(files, readText) }

func readText(path string) (string, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return "", err
	}
	return textfile.Decode(path, data)
}

// An openSMReader reads one file after another into a copy of a fabric.
type openSMReader struct {
	report
	*Fabric
	files OpenSMFiles
	read  func(path string) (string, error)
}

func (f *Fabric) readOpenSM(files OpenSMFiles, read func(string) (string, error)) error {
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
		r.report = report{file: *step.path}
		if err := step.parse(text); err != nil {
			return err
		}
		if err := (&checker{Fabric: &draft}).run(checkPolicies); err != nil {
			return r.errorf(0, "%v", err)
		}
		draft.Warnings = append(draft.Warnings, r.finish()...)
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
	dir := filepath.Dir(r.file)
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
	r.warn(line, "%s is not there, nor beside this file, and is skipped", name)
	return ""
}

// readNameMap reads lines of a node GUID and a name in quotes. The name takes the
// place of the description in naming the node; the description itself stays.
func (r *openSMReader) readNameMap(text string) error {
	byGUID := NewIndex(r.Fabric).guids
	names := make(map[int]int) // the line that renamed each node
	for number, line := range textfile.Lines(text) {
		if line == "" || line[0] == '#' {
			continue
		}
		c := cursor(line)
		guid, err := ParseGUID(c.word())
		name, quoted := c.between('"', '"')
		if !quoted {
			name, _, _ = strings.Cut(string(c), "#")
		}
		if name = strings.TrimSpace(name); err != nil || name == "" || name[0] == '"' {
			return r.errorf(number, `want a GUID and a name, as in 0x0002c903007b78b0 "leaf1"`)
		}
		e, known := byGUID[guid]
		if !known {
			r.warn(number, "no node of the fabric has the GUID %v", guid)
			continue
		}
		if first := names[e.Node]; first != 0 {
			r.warn(number, "%v already has a name on line %d, which is kept", guid, first)
			continue
		}
		names[e.Node] = number
		r.Nodes[e.Node].rename(name)
	}
	r.separateNames(names)
	return nil
}

func (n *Node) rename(name string) {
	renamed := Node{Kind: n.Kind}
	renamed.nameFrom(name)
	switch {
	case n.Host == "":
		n.Name = cmp.Or(asName(switchName(name)), n.Name)
	case renamed.Name == "":
		n.place(asName(name), n.Device)
	case len(strings.Fields(name)) == 1:
		n.place(renamed.Host, n.Device)
	default:
		n.place(renamed.Host, renamed.Device)
	}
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
		if n := &r.Nodes[i]; lines[i] != 0 && (uses[n.Name] > 1 || hosts[n.Name] || plain[n.Host] || n.checkName() != nil) {
			wanted := n.Name
			n.Host, n.Device = "", ""
			n.nameFromGUID()
			r.warn(lines[i], "the name %s is taken or too long, so the node is named %s", textfile.Quote(wanted), n.Name)
		}
	}
}
