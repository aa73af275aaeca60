package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/savefile"
)

// checkOutputs refuses, before any work is done, a file that is also an input, is named
// twice, or has no folder to be in. Empty names are left out.
func checkOutputs(inputs []string, outputs ...string) error {
	for i, path := range outputs {
		if path == "" {
			continue
		}
		for _, input := range inputs {
			if sameFile(input, path) {
				return usagef("%s is a file being read: write to another", path)
			}
		}
		for _, earlier := range outputs[:i] {
			if filepath.Clean(earlier) == filepath.Clean(path) || sameFile(earlier, path) {
				return usagef("%s is named twice: give each file its own name", path)
			}
		}
		if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s cannot be written: there is no folder %s", path, filepath.Dir(path))
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, err2 := os.Stat(b)
	return err == nil && err2 == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

// writeOutput writes to standard output if the path is "" or "-", and otherwise replaces the file whole or not at all.
func writeOutput(cmd *cobra.Command, path string, data []byte) error {
	return writeOutputWithMode(cmd, path, data, savefile.Public)
}

func writeOutputWithMode(cmd *cobra.Command, path string, data []byte, most fs.FileMode) error {
	if path == "" || path == "-" {
		_, err := cmd.OutOrStdout().Write(data)
		return err
	}
	return savefile.Write(path, data, most)
}

// modeFor returns the mode of a file that holds keys, or of one that does not.
func modeFor(hasKeys bool) fs.FileMode {
	if hasKeys {
		return savefile.Private
	}
	return savefile.Public
}

// A document is the result of a command that prints a whole file.
type document struct {
	Format string `json:"format"`
	// File is where the text went. Without one, it is in Text.
	File string `json:"file,omitempty"`
	Text string `json:"text,omitempty"`
}

// printDocument writes text to path or to standard output, where --json wraps it.
func (p *printer) printDocument(format, path string, text []byte, most fs.FileMode) error {
	if p.json && (path == "" || path == "-") {
		return p.print(document{Format: format, Text: string(text)}, nil)
	}
	if err := writeOutputWithMode(p.cmd, path, text, most); err != nil || !p.json {
		return err
	}
	return p.print(document{Format: format, File: path}, nil)
}
