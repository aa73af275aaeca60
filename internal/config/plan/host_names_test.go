package plan

import "testing"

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
