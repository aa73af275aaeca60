package routing

import (
	"maps"
	"strings"
	"testing"
)

const pathRecords = "PathRecord dump:\n\t\tdlid....................12\n\t\tslid....................3\n\t\tqos_class...............0x0\n\t\tsl......................0x2\n"

func TestParsePaths(t *testing.T) {
	if paths, err := ParsePaths("f", []byte(pathRecords)); err != nil || !maps.Equal(paths, Paths{{3, 12}: 2}) {
		t.Error(paths, err)
	}
	for text, want := range map[string]string{
		"$ saquery\n":                                "has no path records",
		pathRecords + "sl....0x1\n":                  "f:6: this record has no slid",
		strings.Replace(pathRecords, "0x2", "16", 1): "f:5:",
	} {
		if _, err := ParsePaths("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func FuzzParsePaths(f *testing.F) {
	f.Add(pathRecords)
	f.Fuzz(func(t *testing.T, text string) {
		paths, _ := ParsePaths("f", []byte(text))
		for ends, sl := range paths {
			if ends[0] == 0 || ends[1] == 0 || sl >= lanesPerChannel {
				t.Errorf("the path %v has SL %d", ends, sl)
			}
		}
	})
}
