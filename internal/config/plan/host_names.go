package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/softib/softib/internal/config/lazyregexp"
)

// numeric matches what a resolver takes for an IPv4 address, and never looks up: 123, 0x7f, 1.2.3.4.
var numeric = lazyregexp.New(`^(0x[0-9a-f]+|\d+)(\.(0x[0-9a-f]+|\d+))*$`)

// HostNames is a set of host names, each of which a resolver can lead to its own address.
// The keys are the names as a resolver compares them.
type HostNames map[string]string

// Add enters a name, or says why programs could not use it.
func (set HostNames) Add(name string) error {
	if err := neverLookedUp(name); err != nil {
		return err
	}
	key := asCompared(name)
	if other := set[key]; other != "" && other != name {
		return fmt.Errorf("programs cannot tell the host names %s and %s apart", other, name)
	}
	set[key] = name
	return nil
}

func asCompared(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// neverLookedUp returns an error for a name that means something else to every program.
func neverLookedUp(name string) error {
	switch key := asCompared(name); {
	case key == "localhost":
		return fmt.Errorf("programs take %s to mean their own host", name)
	case key != "" && unicode.IsDigit(rune(key[0])) && numeric().MatchString(key):
		return fmt.Errorf("programs would read the host name %s as an IP address", name)
	}
	return nil
}

// CheckHostNames returns an error if two hosts or guests have names that a resolver cannot tell
// apart, so that one name would lead to the wrong host. Validate does not ask that, since a
// fabric on which no program runs has no need of it.
func (f *Fabric) CheckHostNames() error {
	set := HostNames{}
	for _, name := range f.hostAndGuestNames() {
		if err := set.Add(name); err != nil && neverLookedUp(name) == nil {
			return fmt.Errorf("%w; rename %s", err, name)
		}
	}
	return nil
}

func (f *Fabric) hostAndGuestNames() (names []string) {
	for _, h := range f.Hosts() {
		names = append(names, h.Name)
	}
	for _, g := range f.AllGuests() {
		names = append(names, g.Name)
	}
	return names
}

// CheckNewHostName returns an error unless programs could reach one more host or guest by a name.
func (f *Fabric) CheckNewHostName(name string) error {
	set := HostNames{}
	names := f.hostAndGuestNames()
	standIns := StandInNames(names)
	for _, other := range slices.AppendSeq(names, maps.Values(standIns)) {
		_ = set.Add(other) // only the new name is at issue
	}
	if slices.Contains(slices.Collect(maps.Values(standIns)), name) {
		return fmt.Errorf("programs know another host as %s; choose another name", name)
	}
	if err := set.Add(name); err != nil {
		return fmt.Errorf("%w; choose another name", err)
	}
	return nil
}
