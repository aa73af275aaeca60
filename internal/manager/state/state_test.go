package state

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLogHoldsOnlyRealChanges(t *testing.T) {
	var s Store
	s.Put(LIDs, "a", []byte{1})
	s.Put(LIDs, "a", []byte{1})
	s.Delete(LIDs, "absent")
	s.Delete(LIDs, "a")
	want := []Change{{LIDs, "a", []byte{1}}, {LIDs, "a", nil}}
	if got := s.TakeLog(); !reflect.DeepEqual(got, want) || s.Dirty() {
		t.Fatalf("log = %v, want %v", got, want)
	}
}

func TestReplaceLogsTheDifference(t *testing.T) {
	var s Store
	s.Apply([]Change{{Groups, "gone", []byte{1}}, {Groups, "same", []byte{2}}})
	s.TakeLog()
	s.Replace([]Change{{Groups, "same", []byte{2}}, {Members, "new", []byte{3}}})
	want := []Change{{Groups, "gone", nil}, {Members, "new", []byte{3}}}
	if got := s.TakeLog(); !reflect.DeepEqual(got, want) {
		t.Fatalf("log = %v, want %v", got, want)
	}
}

func TestFileSurvivesReopening(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	f, err := Open(path)
	must(t, err)
	var s Store
	s.Put(Services, "b", []byte("old"))
	s.Put(Services, "a", []byte("removed"))
	s.Put(Services, "b", []byte("new"))
	s.Delete(Services, "a")
	s.Put(Policy, "b", []byte("other table"))
	must(t, f.Write(s.TakeLog()))
	must(t, f.Close())

	f, err = Open(path)
	must(t, err)
	got, err := f.Load()
	must(t, err)
	must(t, f.Close())
	if !reflect.DeepEqual(got, s.Snapshot()) {
		t.Fatalf("loaded %v, want %v", got, s.Snapshot())
	}
}

func TestOpenRefusesOtherFiles(t *testing.T) {
	database := func(bucket, version string) func(string) {
		return func(path string) {
			db, err := bolt.Open(path, 0o600, nil)
			must(t, err)
			must(t, db.Update(func(tx *bolt.Tx) error {
				b, err := tx.CreateBucket([]byte(bucket))
				must(t, err)
				return b.Put(versionKey, []byte(version))
			}))
			must(t, db.Close())
		}
	}
	for want, create := range map[string]func(string){
		`version "2"`:          database(string(metaBucket), "2"),
		"other program":        database("mail", "1"),
		"not a manager's stat": func(path string) { must(t, os.WriteFile(path, []byte("0x1 0x2 0x2\n"), 0o600)) },
	} {
		path := filepath.Join(t.TempDir(), "state.db")
		create(path)
		before, _ := os.ReadFile(path)
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func TestADamagedFileIsRefusedAndLeftAsItIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	f, err := Open(path)
	must(t, err)
	var changes []Change
	for i := range 500 {
		changes = append(changes, Change{LIDs, fmt.Sprintf("port %04d", i), []byte("its lid")})
	}
	must(t, f.Write(changes))
	must(t, f.Close())
	whole, err := os.ReadFile(path)
	must(t, err)

	// A file must be refused, unless the damage is to pages that are not in use.
	refusals := 0
	try := func(what string, damaged []byte) {
		must(t, os.WriteFile(path, damaged, 0o600))
		w, saved, err := OpenWriter(path)
		if err == nil {
			must(t, w.Close())
			if len(saved) != len(changes) {
				t.Errorf("%s: opened with %d of %d records", what, len(saved), len(changes))
			}
			return
		}
		refusals++
		if after, _ := os.ReadFile(path); !strings.Contains(err.Error(), "damaged") || !bytes.Equal(after, damaged) {
			t.Errorf("%s: %v; the file is unchanged: %v", what, err, bytes.Equal(after, damaged))
		}
	}
	page := os.Getpagesize()
	for size := page / 2; size < len(whole); size += page / 2 {
		try(fmt.Sprint("cut to ", size), whole[:size])
	}
	for at := 2 * page; at < len(whole); at += page {
		for _, fill := range []byte{0, 0xFF} {
			try(fmt.Sprintf("%#x over the page at %d", fill, at), slices.Concat(whole[:at], bytes.Repeat([]byte{fill}, page), whole[at+page:]))
		}
	}
	if refusals < 10 {
		t.Errorf("only %d files were refused", refusals)
	}
}

func FuzzParseChanges(f *testing.F) {
	f.Add(AppendChange(AppendChange(nil, Change{Groups, "key", []byte("value")}), Change{Kind: LIDs, Key: "k"}))
	f.Fuzz(func(t *testing.T, b []byte) {
		changes, err := ParseChanges(b)
		if err != nil {
			return
		}
		var again []byte
		for _, c := range changes {
			again = AppendChange(again, c)
		}
		if got, err := ParseChanges(again); err != nil || !reflect.DeepEqual(got, changes) {
			t.Fatalf("round trip gave %v, %v; want %v", got, err, changes)
		}
	})
}
