package workload

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func setTempDir(t *testing.T, dir string) {
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

func TestArrayOutgrowsItsCache(t *testing.T) {
	const length = 3 * cachedPages * (pageBytes / 800)
	dir := t.TempDir()
	setTempDir(t, dir)
	var a array[[100]int]
	for i := range length {
		a.add([100]int{0: i, 99: -i})
	}
	for i := length - 1; i >= 0; i -= 7 {
		a.edit(i)[50] = i
	}
	for i := range length {
		if got := a.get(i); got[0] != i || got[99] != -i || (got[50] == i) != ((length-1-i)%7 == 0 || i == 0) {
			t.Fatalf("element %d is %v", i, got)
		}
	}
	if left, _ := os.ReadDir(dir); a.failure() != nil || len(a.cache) != cachedPages || len(left) != 0 {
		t.Errorf("%v; %d pages in memory; files left: %v", a.failure(), len(a.cache), left)
	}
}

func TestAFailedFileIsAnError(t *testing.T) {
	setTempDir(t, filepath.Join(t.TempDir(), "missing"))
	b, err := NewBuilder(t.Context(), MPI, 1)
	for i := 0; i < 1e6 && err == nil; i++ {
		_, err = b.Add("", Op{Kind: Compute})
	}
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}
