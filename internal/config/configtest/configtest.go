package configtest

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/topology"
)

// Parse reads a fabric that must be valid.
func Parse(t testing.TB, text string) *topology.Fabric {
	t.Helper()
	f, err := topology.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Written returns a fabric in a format.
func Written(t testing.TB, f *topology.Fabric, format topology.Format) string {
	t.Helper()
	var b strings.Builder
	if err := f.Write(&b, format); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// Equal compares two values deeply.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// FailsWith requires an error that contains a text.
func FailsWith(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v\nwant one with %q", err, want)
	}
}

// Cables lists the links in a form that does not depend on any order.
func Cables(f *topology.Fabric) (lines []string) {
	for _, l := range f.Links {
		at := l.A
		if a, b := &f.Nodes[l.A.Node], &f.Nodes[l.B.Node]; cmp.Or(cmp.Compare(b.Kind, a.Kind), hostlist.Compare(b.Name, a.Name), l.B.Port-l.A.Port) < 0 {
			at = l.B
		}
		lines = append(lines, fmt.Sprint(f.PortName(at), " ", f.PortName(l.Other(at)), " ", l.Rate))
	}
	slices.Sort(lines)
	return lines
}

// SameFabric compares the nodes and cables of two fabrics.
func SameFabric(t testing.TB, got, want *topology.Fabric) {
	t.Helper()
	Equal(t, "cables", Cables(got), Cables(want))
	Equal(t, "number of nodes", len(got.Nodes), len(want.Nodes))
	names := make(map[string]int)
	for i, n := range got.Nodes {
		names[n.Name] = i
	}
	for _, n := range want.Nodes {
		if Equal(t, "node", got.Nodes[names[n.Name]], n); t.Failed() {
			return
		}
	}
}

// Warnings returns one line for each warning, with file names and not paths.
func Warnings(f *topology.Fabric) string {
	var b strings.Builder
	for _, w := range f.Warnings {
		w.File = filepath.Base(w.File)
		fmt.Fprintln(&b, w)
	}
	return b.String()
}

// Files writes pairs of a name and a text into a new directory, and returns the first's path.
func Files(t testing.TB, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		if err := os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, pairs[0])
}

// RealFile returns the path of a file of the data that is not part of the project.
func RealFile(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("SOFTIB_TESTDATA")
	if dir == "" && os.Getenv("CI") != "" {
		t.Fatal("SOFTIB_TESTDATA is not set")
	} else if dir == "" {
		t.Skip("SOFTIB_TESTDATA is not set")
	}
	return filepath.Join(dir, name)
}

// FuzzParse holds that whatever is read is valid, can be written in each format, and
// comes back from YAML the same.
func FuzzParse(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fabric, err := topology.Parse("f", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		if len(fabric.Nodes) > 500 {
			return
		}
		for _, format := range []topology.Format{topology.Ibnetdiscover, topology.Dot, topology.Slurm} {
			Equal(t, "error", fabric.Write(io.Discard, format), nil)
		}
		again := Parse(t, Written(t, fabric, topology.YAML))
		SameFabric(t, again, fabric)
	})
}
