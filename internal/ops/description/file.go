package description

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/savefile"
)

// The description's file in a state folder, and its first and last lines. YAML that is cut short is
// often still valid, so only the last line shows that the file is whole.
const (
	fileName  = "changes.yaml"
	firstLine = "# How the fabric differs from its file. softib rewrites this at each change."
	lastLine  = "# End of the changes."
)

// NextRevision returns the revision of the change after d. Changes have even revisions, and
// Restore makes the stored one odd by subtracting one. So a part that restarts takes the description of
// a part that kept running, which still has the packet faults and mirrors that Restore drops.
func (d *Description) NextRevision() uint64 { return (d.Revision + 3) &^ 1 }

// Store writes the description in a state folder, whole or not at all.
func (d *Description) Store(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return savefile.Write(filepath.Join(dir, fileName), fmt.Appendf(nil, "%s\n%s%s\n", firstLine, d.Encode(), lastLine), savefile.Private)
}

// Restore returns the description in a state folder, without what ends with a fabric, or nil
// if the folder has none. Dropped is as for Decode.
func (d *Description) Restore(dir string) (restored *Description, dropped []string, err error) {
	path := filepath.Join(dir, fileName)
	text, err := textfile.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case !bytes.HasSuffix(bytes.TrimSpace(text), []byte(lastLine)):
		return nil, nil, fmt.Errorf("%s is cut short or damaged, since its last line is not %q; restore it from a copy, or move the whole folder away to start afresh", path, lastLine)
	}
	if restored, dropped, err = d.Decode(path, text); err != nil {
		return nil, nil, fmt.Errorf("%w; start with the fabric file that it was made for, or move the whole folder away to start afresh", err)
	}
	restored.Run = restored.Run.lasting()
	if restored.Revision > 0 && restored.Revision%2 == 0 {
		restored.Revision--
	}
	return restored, dropped, nil
}

// lasting returns r without what ends with a fabric.
func (r Run) lasting() Run {
	r.Faults, r.Mirrors, r.Stopped, r.LastFault = nil, nil, nil, 0
	return r
}

// SameAfterRestart reports whether two descriptions differ only in what ends with a fabric.
func SameAfterRestart(a, b *Description) bool {
	text := func(d Description) []byte {
		d.Revision, d.Run = 0, d.Run.lasting()
		d.Run.Edits = nil
		return d.Encode()
	}
	return bytes.Equal(text(*a), text(*b))
}
