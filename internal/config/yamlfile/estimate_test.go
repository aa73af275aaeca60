package yamlfile

import (
	"runtime"
	"strings"
	"testing"
)

func TestTooManyValuesAreRefusedBeforeTheyTakeMemory(t *testing.T) {
	const all, bracketed = "limit of 2000000 values", "f:2: these brackets hold more than the limit of 250000"
	for _, c := range []struct {
		start, item string
		values      int
		want        string
	}{
		{"", "a: 1\n", 2, all},
		{"", "a:\t1\n", 2, all},
		{"", "-\u0085", 1, all},
		{"", "- {a,b,c,d}\n", 9, all},
		{"", "- [a: b]\n", 4, all},
		{"\n[", "1,", 1, bracketed},
		{"\n{", "\"]\":1,\n", 2, bracketed},
	} {
		text := c.start + strings.Repeat(c.item, MaxValues/c.values+1)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse("f", text)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), c.want) || used > 8<<20 {
			t.Errorf("%q: %v, after %d MiB; want %q", c.item, err, used>>20, c.want)
		}
	}
}

func TestValuesWithinTheLimitAreNotRefused(t *testing.T) {
	const item, values = "- {name: \"a \\\" b\", at: s:1, lids: [1, 2]}\n", 9
	text := "# an open [\n- 'an open {'\n- \"\\\" [\"\n" + strings.Repeat(item, MaxValues/values-1)
	if err := (&Document{name: "f"}).estimate(text); err != nil {
		t.Error(err)
	}
}
