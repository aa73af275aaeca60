package topology

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/hostlist"
)

func parse(t testing.TB, text string) *Fabric {
	t.Helper()
	f, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func written(t testing.TB, f *Fabric, format Format) string {
	t.Helper()
	var b strings.Builder
	if err := f.Write(&b, format); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func failsWith(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v\nwant one with %q", err, want)
	}
}

// cables lists the links in a form that does not depend on any order.
func cables(f *Fabric) (lines []string) {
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

func sameFabric(t testing.TB, got, want *Fabric) {
	t.Helper()
	equal(t, "cables", cables(got), cables(want))
	equal(t, "number of nodes", len(got.Nodes), len(want.Nodes))
	names := make(map[string]int)
	for i, n := range got.Nodes {
		names[n.Name] = i
	}
	for _, n := range want.Nodes {
		if equal(t, "node", got.Nodes[names[n.Name]], n); t.Failed() {
			return
		}
	}
}

func warnings(f *Fabric) string {
	var b strings.Builder
	for _, w := range f.Warnings {
		w.File = filepath.Base(w.File)
		fmt.Fprintln(&b, w)
	}
	return b.String()
}

// files writes pairs of a name and a text into a new directory, and returns the first's path.
func files(t testing.TB, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		if err := os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, pairs[0])
}
