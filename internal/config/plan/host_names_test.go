package plan

import (
	"maps"
	"testing"
)

func TestHostNamesThatResolversCannotUse(t *testing.T) {
	set := HostNames{}
	for _, name := range []string{"node2", "node2", "1a", "0xg", "1.2.a", "abc", "1-2", "node2.ib", "localhost2"} {
		if err := set.Add(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"NODE2", "node2.", "123", "010", "08", "0x7f", "0X7F.1", "1.2.3.4", "localhost", "LocalHost."} {
		if set.Add(name) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestStandInNamesAreUnique(t *testing.T) {
	got := StandInNames([]string{"node1", "123", "HOST-123", "localhost", "LocalHost"})
	if want := map[string]string{"123": "host2-123", "LocalHost": "host-LocalHost", "localhost": "host2-localhost"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNamesAreReadAsInetAtonReadsThem(t *testing.T) {
	for name, want := range map[string]string{
		"123": "0.0.0.123", "0": "0.0.0.0", "010": "0.0.0.8", "0x7f": "0.0.0.127", "1.258": "1.0.1.2", "1.2.3.4": "1.2.3.4",
		"08": "", "256.1": "", "4294967296": "", "1.2.3.4.5": "", "127.1": "", "localhost": "", "node1": "",
	} {
		if addr, ok := NameAsAddress(name); ok != (want != "") || ok && addr.String() != want {
			t.Errorf("%s: got %v, %v; want %q", name, addr, ok, want)
		}
	}
}
