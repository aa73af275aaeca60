package description

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/savefile"
)

// fileName is the description's file in a state folder.
const fileName = "changes.yaml"

// NextRevision returns the revision of the change after d. Changes have even revisions. A description
// that is read from a state folder has one less than it was stored with, so that it gives way to the
// same one in a part that kept running, which still has its faults.
func (d *Description) NextRevision() uint64 { return (d.Revision + 3) &^ 1 }

// Store writes the description in a state folder, whole or not at all.
func (d *Description) Store(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	const heading = "# How the fabric differs from its file. softib rewrites this at each change.\n"
	return savefile.Write(filepath.Join(dir, fileName), append([]byte(heading), d.Encode()...), savefile.Private)
}

// Restore returns the description in a state folder, without what ends with a fabric, or nil
// if the folder has none. Dropped is as for Decode.
func (d *Description) Restore(dir string) (restored *Description, dropped []string, err error) {
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	text, err := textfile.Read(path)
	if err == nil {
		restored, dropped, err = d.Decode(path, text)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w; start with the fabric file that it was made for, or move it away to start afresh", err)
	}
	r := &restored.Run
	r.Faults, r.Mirrors, r.Stopped, r.LastFault = nil, nil, nil, 0
	if restored.Revision > 0 && restored.Revision%2 == 0 {
		restored.Revision--
	}
	return restored, dropped, nil
}
