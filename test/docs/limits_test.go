//go:build linux

package docs

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// A limitRow is a row of docs/limits.md, without its links and code marks.
type limitRow struct {
	name, text string
	// unquoted is the text, with spaces in place of what tests quote.
	unquoted []byte
}

func readLimits(t *testing.T) (rows []*limitRow) {
	page := regexp.MustCompile("\\]\\(.*?\\)|[`\\[]").ReplaceAllString(read(t, "docs/limits.md"), "")
	for _, m := range regexp.MustCompile(`(?m)^\| (.*?) \| (.*) \|$`).FindAllStringSubmatch(page, -1) {
		if m[1] != "What" {
			rows = append(rows, &limitRow{m[1], m[2], []byte(m[2])})
		}
	}
	return rows
}

// quote notes each place where the row has the words, and reports whether there is one.
func (r *limitRow) quote(words string) bool {
	places := regexp.MustCompile(`(?:^|[^\d,])(`+regexp.QuoteMeta(words)+`)(?:$|,\D|[^\d,])`).FindAllStringSubmatchIndex(r.text, -1)
	for _, at := range places {
		copy(r.unquoted[at[2]:], strings.Repeat(" ", len(words)))
	}
	return places != nil
}

// eachQuote visits the calls of limitstest.Most and limitstest.Rule.
func eachQuote(t *testing.T, visit func(file, row, words string)) {
	call := regexp.MustCompile(`(?m)limitstest\.(?:Most|Rule)\("(.*?)", "(.*?)"\)`)
	err := fs.WalkDir(os.DirFS(harness.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, "_test.go") {
			for _, m := range call.FindAllStringSubmatch(read(t, name), -1) {
				visit(name, m[1], m[2])
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachLimitHasATest(t *testing.T) {
	rows := readLimits(t)
	if len(rows) == 0 {
		t.Fatal("docs/limits.md has no table")
	}
	eachQuote(t, func(file, start, words string) {
		found := slices.DeleteFunc(slices.Clone(rows), func(r *limitRow) bool { return !strings.HasPrefix(r.name, start) })
		if i := slices.IndexFunc(found, func(r *limitRow) bool { return r.name == start }); i >= 0 {
			found = found[i : i+1]
		}
		if len(found) != 1 {
			t.Errorf("%s: %d rows of docs/limits.md start with %q", file, len(found), start)
		} else if !found[0].quote(words) {
			t.Errorf("%s: the row %q of docs/limits.md does not say %q", file, start, words)
		}
	})
	number := regexp.MustCompile(`\b[1-9](,?\d)*\b($|[^^])`) // but not the 2 of 2^LMC
	for _, r := range rows {
		if string(r.unquoted) == r.text || number.Match(r.unquoted) {
			t.Errorf("no test has this part of the row %q of docs/limits.md; quote it with limitstest.Most: %s", r.name, strings.Join(strings.Fields(string(r.unquoted)), " "))
		}
	}
}
