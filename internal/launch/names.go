package launch

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/softib/softib/internal/config/plan"
)

// A directory has the fabric's hosts under each word that leads to one: its name, its alias and its address.
// The words are in lower case.
type directory map[string]Host

func newDirectory(fabric []Host) directory {
	d, aliases := directory{}, plan.Aliases(namesOf(fabric))
	for _, h := range fabric {
		for _, word := range []string{h.Name, cmp.Or(aliases[h.Name], h.Name), h.Address.String()} {
			d[strings.ToLower(word)] = h
		}
	}
	return d
}

// find ignores case, as a resolver does.
func (d directory) find(word string) (Host, bool) {
	h, found := d[strings.ToLower(word)]
	return h, found
}

func noHost(name string) error {
	return fmt.Errorf("there is no host %q; \"softib hosts\" lists the hosts", name)
}

// resolvable returns hosts' names as programs must get them: a host such as "123" has a stand-in.
func resolvable(names []string, fabric []Host) (usable []string) {
	standIns := plan.StandInNames(namesOf(fabric))
	for _, name := range names {
		usable = append(usable, cmp.Or(standIns[name], name))
	}
	return usable
}

func namesOf(fabric []Host) (names []string) {
	for _, h := range fabric {
		names = append(names, h.Name)
	}
	return names
}
