package cli

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/fabricfile"
	"github.com/softib/softib/internal/config/sheet"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/survey"
)

// loadCluster reads and combines the files of one real cluster, and prints their warnings. "-" is standard input.
func loadCluster(cmd *cobra.Command, paths []string) (*survey.Cluster, error) {
	files, errs := make([]*dump.File, len(paths)), make([]error, len(paths))
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			return nil, usagef("%s is named twice", path)
		}
	}
	var reading sync.WaitGroup
	for i, path := range paths {
		reading.Go(func() { files[i], errs[i] = readClusterFile(cmd, path) })
	}
	reading.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	c, err := survey.Combine(files)
	if err != nil {
		return nil, err
	}
	for _, w := range c.Warnings {
		warnf(cmd, "%v", w)
	}
	return c, nil
}

func readClusterFile(cmd *cobra.Command, path string) (*dump.File, error) {
	source, data, err := readInput(cmd, path)
	if err != nil {
		return nil, err
	}
	file, err := fabricfile.ReadAny(source, data)
	if err != nil {
		if _, notSheet := sheet.Parse(source.Name, data); notSheet == nil {
			return nil, fmt.Errorf(`%s is a sheet of cables, so give it as the plan: "softib doctor -f cluster.topo --plan %[1]s"`, source.Name)
		}
	}
	return file, err
}

// readInput reads a file, or standard input for "-".
func readInput(cmd *cobra.Command, path string) (textfile.Source, []byte, error) {
	if path == "-" {
		const name = "standard input"
		data, err := textfile.ReadAll(name, cmd.InOrStdin())
		return textfile.Source{Name: name}, data, err
	}
	data, err := textfile.Read(path)
	return textfile.Source{Name: path, OnDisk: true}, data, err
}
