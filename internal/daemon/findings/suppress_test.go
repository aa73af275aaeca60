package findings

import "testing"

func TestPlaces(t *testing.T) {
	places := []string{"net::Pair::send", "/src/net/pair.cc", "/src/net/pair.cc:40", "/usr/lib/libnet.so.1"}
	for line, want := range map[string]bool{
		"leak": true, "*:libnet*": true, "leak:net::Pair::send # known": true, "leak:net/pair.cc": true, "leak:pair.cc:40": true,
		"cq-overrun": false, "leak:air.cc": false, "leak:pair.cc:4": false, "leak:libnet": false, "# leak": false,
	} {
		if list, err := parseSuppressions("file", line); err != nil || suppresses(list, "leak", places) != want {
			t.Errorf("%q: want %v, got error %v", line, want, err)
		}
	}
}

func FuzzSuppressions(f *testing.F) {
	f.Add(stockText)
	f.Fuzz(func(t *testing.T, text string) {
		if list, err := parseSuppressions("file", text); err == nil && suppresses(list, "", nil) && !suppresses(list, "leak", nil) {
			t.Error("a pattern matches the empty name alone")
		}
	})
}
