package opensm

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

// Files are the paths of a site's OpenSM files. Any may be empty. Those that
// Conf names are read too, unless another is given here.
type Files struct {
	Conf       string `yaml:"conf"`
	Partitions string `yaml:"partitions"`
	// QoSPolicy also turns QoS on, whatever Conf says.
	QoSPolicy   string `yaml:"qos-policy"`
	NodeNameMap string `yaml:"node-name-map"`
}

// A reader reads one file after another into a copy of a fabric.
type reader struct {
	textfile.Report
	*plan.Fabric
	files Files
	// qos and bothKeys are the keys qos and allow_both_pkeys of opensm.conf. They change what
	// the other files mean. Without an opensm.conf, both are taken to be on.
	qos, bothKeys bool
}

// Read sets the fabric's sections and node names from OpenSM's files. Whatever
// it does not act on is named in f.Warnings. The fabric must be valid, or have no
// nodes. After an error it is unchanged.
func Read(f *plan.Fabric, files Files) error {
	draft := *f
	draft.Nodes, draft.Managers, draft.Warnings = slices.Clone(f.Nodes), slices.Clone(f.Managers), slices.Clone(f.Warnings)
	r := &reader{Fabric: &draft, files: files, qos: files.Conf == "", bothKeys: files.Conf == ""}
	for _, step := range []struct {
		path  *string // opensm.conf may fill in the later ones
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
		text, err := textfile.ReadText(*step.path)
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

// locate finds a file that opensm.conf names, or warns and returns "". A site's files are usually
// copied into one directory, so a file beside opensm.conf is preferred to an absolute path.
func (r *reader) locate(line int, name string) string {
	dir := filepath.Dir(r.File)
	beside := filepath.Join(dir, filepath.Base(name))
	candidates := []string{filepath.Join(dir, name), beside}
	if filepath.IsAbs(name) {
		candidates = []string{beside, name}
	}
	if i := slices.IndexFunc(candidates, exists); i >= 0 {
		return candidates[i]
	}
	r.Warn(line, "%s is not there, nor beside this file, and is skipped", name)
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// A rejection is a mistake for which OpenSM discards a whole file, although it is plain what the
// author meant. It becomes a warning, and the file is discarded here too.
type rejection struct{ reason string }

func (e rejection) Error() string { return e.reason }

func isRejection(err error) bool { return errors.As(err, new(rejection)) }
