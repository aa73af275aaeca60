package chakra

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

var fileName = regexp.MustCompile(`^([^.].*)[._](\d{1,7})\.et(\.gz)?$`)

// IsTrace reports whether a path names a trace: its folder, one of its files, or their common start.
func IsTrace(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.IsDir() || fileName.MatchString(filepath.Base(path))
	}
	_, err := os.Stat(path + ".0.et")
	return err == nil
}

// findFiles returns the file of each rank.
func findFiles(path string) ([]string, error) {
	dir, name := path, ""
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		dir, name = filepath.Dir(path), filepath.Base(path)
		if m := fileName.FindStringSubmatch(name); m != nil {
			name = m[1]
		}
	}
	traces, err := tracesIn(dir)
	if err != nil {
		return nil, err
	}
	switch names := slices.Sorted(maps.Keys(traces)); {
	case len(names) == 0:
		return nil, fmt.Errorf("%s has no Chakra trace, which is a file NAME.RANK.et for each rank", dir)
	case name == "" && len(names) > 1:
		return nil, fmt.Errorf("%s has several traces, such as %s and %s: name a file of the one to run", dir, names[0], names[1])
	case name == "":
		name = names[0]
	}
	files := make([]string, len(traces[name]))
	for rank := range files {
		if files[rank] = traces[name][rank]; files[rank] == "" {
			return nil, fmt.Errorf("%s lacks %s.%d.et, though it has the files of later ranks", dir, name, rank)
		}
	}
	return files, nil
}

// tracesIn returns a folder's files by the name of their trace and by rank.
func tracesIn(dir string) (map[string]map[int]string, error) {
	entries, err := os.ReadDir(dir)
	traces := make(map[string]map[int]string)
	for _, entry := range entries {
		m := fileName.FindStringSubmatch(entry.Name())
		if m == nil {
			continue
		}
		if traces[m[1]] == nil {
			traces[m[1]] = make(map[int]string)
		}
		rank, _ := strconv.Atoi(m[2]) // the pattern has checked it
		path := filepath.Join(dir, entry.Name())
		if other := traces[m[1]][rank]; other != "" {
			return nil, fmt.Errorf("%s and %s are both for rank %d: remove one", other, path, rank)
		}
		traces[m[1]][rank] = path
	}
	return traces, err
}
