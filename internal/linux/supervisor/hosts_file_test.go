//go:build linux

package supervisor

import (
	"net/netip"
	"testing"
)

func TestTheFabricsNamesHideTheMachines(t *testing.T) {
	names := []Name{{"node1", netip.MustParseAddr("127.1.0.1")}}
	got := string(hostsText(names, "127.0.0.1 localhost NODE1 # us\n10.0.0.1 node1\n\n::1 localhost"))
	if want := "127.1.0.1\tnode1\n127.0.0.1\tlocalhost\n::1\tlocalhost\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
