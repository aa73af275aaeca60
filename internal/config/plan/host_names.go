package plan

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// numeric matches what a resolver takes for an IPv4 address, and never looks up: 123, 0x7f, 1.2.3.4.
var numeric = regexp.MustCompile(`^(0x[0-9a-f]+|\d+)(\.(0x[0-9a-f]+|\d+))*$`)

// HostNames is a set of host names, each of which a resolver can lead to its own address.
// The keys are the names as a resolver compares them.
type HostNames map[string]string

// Add enters a name, or says why programs could not use it.
func (set HostNames) Add(name string) error {
	key := strings.ToLower(strings.TrimSuffix(name, "."))
	switch other := set[key]; {
	case numeric.MatchString(key):
		return fmt.Errorf("programs would read the host name %s as an IP address", name)
	case key == "localhost":
		return fmt.Errorf("programs take %s to mean their own host", name)
	case other != "" && other != name:
		return fmt.Errorf("programs cannot tell the host names %s and %s apart", other, name)
	}
	set[key] = name
	return nil
}

// CheckHostNames returns an error unless programs could reach each host and guest by its name.
// Validate does not ask that, since a fabric on which no program runs has no need of it.
func (f *Fabric) CheckHostNames() error {
	set := HostNames{}
	for _, h := range f.Hosts() {
		if h.Address == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
			return fmt.Errorf("programs take %v to mean their own host; give %s another address", h.Address, h.Name)
		}
		if err := set.Add(h.Name); err != nil {
			return fmt.Errorf("%w; rename %s", err, h.Name)
		}
	}
	for _, g := range f.AllGuests() {
		if err := set.Add(g.Name); err != nil {
			return fmt.Errorf("%w; rename %s", err, g.Name)
		}
	}
	return nil
}

// CheckNewHostName returns an error unless programs could reach one more host or guest by a name.
func (f *Fabric) CheckNewHostName(name string) error {
	set := HostNames{}
	for _, h := range f.Hosts() {
		_ = set.Add(h.Name) // only the new name is at issue
	}
	for _, g := range f.AllGuests() {
		_ = set.Add(g.Name) // likewise
	}
	if err := set.Add(name); err != nil {
		return fmt.Errorf("%w; choose another name", err)
	}
	return nil
}
