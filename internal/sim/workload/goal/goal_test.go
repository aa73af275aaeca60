package goal

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/softib/softib/internal/sim/workload"
)

const sample = `num_ranks 3
// A comment
rank 1 {
  recv 8b from -1 tag -1 cpu 2 /* and
  another */
}
rank 0 {
  l01 irequires l1 # before they are defined
  l1: calc 500 cpu 1
  l01: send 8 b to 1 tag 4294967295 cpu 3 nic 1
}
rank 2 {}
`

func opsOf(g *workload.Graph) (ops []workload.Op) {
	for _, op := range g.Ops() {
		ops = append(ops, op)
	}
	return ops
}

func TestASchedule(t *testing.T) {
	want := []workload.Op{
		{Kind: workload.Receive, Rank: 1, Peer: workload.Any, Tag: workload.Any, Size: 8, CPU: 2, Line: 4},
		{Kind: workload.Compute, Duration: 500, CPU: 1, Line: 9},
		{Kind: workload.Send, Peer: 1, Tag: 1<<32 - 1, Size: 8, CPU: 3, NIC: 1, Line: 10},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte(sample))
	w.Close()
	for name, text := range map[string]string{
		"plain": sample, "crlf": strings.ReplaceAll(sample, "\n", "\r\n"), "bom": "\ufeff" + sample, "utf16": utf16, "gzip": zipped.String(),
		"latin1": strings.Replace(sample, "A comment", "10 \xb5s", 1), "unended": strings.TrimSpace(sample), "nbsp": strings.ReplaceAll(sample, " ", "\u00a0"),
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if g, err := Load(t.Context(), path); err != nil {
			t.Error(err)
		} else if got := opsOf(g); g.Ranks != 3 || !slices.Equal(got, want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

var mistakes = map[string]string{
	"a: calc 1\nb: calc 1\nc: calc 1\na requires b\nb requires a\nc requires a": "s:3: rank 0's a (compute) is in a cycle: it waits for rank 0's b (compute) on line 4, which waits for the first",
	"a: calc 1\na irequires a":                         "s:3: rank 0's a (compute) is in a cycle: it waits for itself",
	"r: recv 1b from 1 tag 3":                          "s:3: rank 0's r (receive from rank 1, tag 3) is an unmatched receive",
	"recv 1b from 0 tag 3\nsend 1b to 0 tag 4":         "Nothing received rank 0's send of 1 bytes to rank 0, tag 4 on line 4",
	"send 1b to 1":                                     "s:3: rank 0's send of 1 bytes to rank 1, tag 0 is an unmatched send",
	"r: recv 1b from 0\ns: send 1b to 0\ns requires r": "r (receive from rank 0, tag 0) is in a cycle: it waits for rank 0's s (send",
	"a: calc 1\na requires l07":                        "s:4: rank 0 has no operation with the label l07",
	"a: calc 1\na: calc 2":                             "s:4: rank 0 has two operations with the label a",
	"send 1b to 2":                                     "s:3: there is no rank 2",
	"send 1b to -1":                                    "s:3: want a rank from 0",
	"send 1kb to 1":                                    `s:3: want a size in bytes, such as 1024b, and not "1kb"`,
	"send 1b\ncalc 1":                                  `s:3: want "to" at the end of the line`,
	"calc 1.5":                                         `s:3: want a time in nanoseconds and not "1.5"`,
	"calc 99999999999999999999":                        "s:3: want a time in nanoseconds from 0 to",
	"calc 1 000":                                       `s:3: "000" is not an operation`,
	"sned 1b to 1":                                     `s:3: "sned" is not an operation`,
	"calc 1\n}\nrank 0 {":                              "s:5: rank 0 has a block already, on line 2",
	"calc 1\nrank 1 {":                                 `s:2: the block of rank 0 has no closing "}"`,
	"":                                                 "s: the workload has no operations",
	"calc 1 /*":                                        "comment not terminated",
	"\x00":                                             "this is not a text file",
}

func inRankZero(text string) string { return "num_ranks 2\nrank 0 {\n" + text + "\n}\nrank 1 {\n}\n" }

func TestMistakesAreNamed(t *testing.T) {
	cases := map[string]string{
		"": "this is not a GOAL schedule", "num_ranks 9999999": "from 1 to 1048576", "num_ranks 2\nrank 0 { calc 1 }": "rank 1 has no block",
		"num_ranks 1\nrank 0 { calc 1 }\ncalc 2": `s:3: want "rank" and not "calc"`,
		"num_ranks 1\nrank 0 {\na requires":      "s:3: want a label at the end of the line",
	}
	for text, want := range mistakes {
		cases[inRankZero(text)] = want
	}
	for text, want := range cases {
		if _, err := Read(t.Context(), "s", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\ngot %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	for text := range mistakes {
		f.Add(inRankZero(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if g, err := Read(t.Context(), "s", strings.NewReader(text)); err == nil && g.Len() == 0 || err != nil && !strings.HasPrefix(err.Error(), "s:") {
			t.Errorf("got %v", err)
		}
	})
}
