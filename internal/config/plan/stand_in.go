package plan

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A fabric file may give a host a name or an address that programs cannot use, such as 123 or
// 127.0.0.1. The host keeps its name in softib's commands, and programs get a stand-in.

// StandInNames returns the stand-in for each of the hosts' names that needs one.
func StandInNames(names []string) map[string]string {
	unusable := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return neverLookedUp(name) == nil })
	if len(unusable) == 0 {
		return nil
	}
	standIns, taken := map[string]string{}, map[string]bool{}
	for _, name := range names {
		taken[asCompared(name)] = true
	}
	slices.Sort(unusable)
	for _, name := range unusable {
		standIn := "host-" + name
		for n := 2; taken[asCompared(standIn)]; n++ {
			standIn = fmt.Sprintf("host%d-%s", n, name)
		}
		standIns[name], taken[asCompared(standIn)] = standIn, true
	}
	return standIns
}

// StandInsOf is StandInNames for a list of hosts.
func StandInsOf(hosts []Host) map[string]string { return StandInNames(namesOf(hosts)) }

// Aliases returns the second name of each host that has one. That is its stand-in, or else its
// name without the domain, if no other host begins with that. A cluster's resolver adds the domain.
func Aliases(names []string) map[string]string {
	aliases, sharing := map[string]string{}, map[string]int{}
	standIns := StandInNames(names)
	for _, name := range names {
		short, _, _ := strings.Cut(cmp.Or(standIns[name], name), ".")
		sharing[asCompared(short)]++
	}
	for _, name := range names {
		if short, _, hasDomain := strings.Cut(name, "."); hasDomain && sharing[asCompared(short)] == 1 && neverLookedUp(short) == nil {
			aliases[name] = short
		}
	}
	maps.Copy(aliases, standIns)
	return aliases
}

// AliasesOf is Aliases for a list of hosts.
func AliasesOf(hosts []Host) map[string]string { return Aliases(namesOf(hosts)) }

func namesOf(hosts []Host) []string {
	names := make([]string, len(hosts))
	for i := range hosts {
		names[i] = hosts[i].Name
	}
	return names
}

// NameAsAddress returns the address that a resolver reads a host's name as, such as 0.0.0.123 for 123.
// It reports false for an ordinary name, and for a loopback address, which has a meaning already.
func NameAsAddress(name string) (netip.Addr, bool) {
	if neverLookedUp(name) == nil {
		return netip.Addr{}, false
	}
	// Each number is one byte, except that the last fills the rest.
	numbers, value := strings.Split(name, "."), uint64(0)
	for i, number := range numbers {
		bits := 8
		if i == len(numbers)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(number, 0, bits)
		if err != nil || len(numbers) > 4 {
			return netip.Addr{}, false
		}
		value = value<<bits | n
	}
	addr, _ := netip.AddrFromSlice(binary.BigEndian.AppendUint32(nil, uint32(value)))
	return addr, !addr.IsLoopback()
}

// StandInWarnings has a line for each host or guest that programs know by another name.
func (f *Fabric) StandInWarnings() (warnings []string) {
	standIns := StandInNames(f.hostAndGuestNames())
	for _, name := range slices.Sorted(maps.Keys(standIns)) {
		warnings = append(warnings, fmt.Sprintf("%v, so they know that host as %s", neverLookedUp(name), standIns[name]))
	}
	return warnings
}

// MoveOffLocalhost gives the host that has 127.0.0.1, if any, a free address, and returns a warning that says so.
// The other hosts keep theirs.
func (f *Fabric) MoveOffLocalhost() (warnings []string) {
	localhost := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	for name, address := range f.Addresses {
		if address != localhost {
			continue
		}
		hosts := f.Hosts()
		for _, reserved := range f.Addresses {
			hosts = append(hosts, Host{Address: reserved})
		}
		hosts = append(hosts, Host{})
		assignAddresses(hosts)
		f.Addresses[name] = hosts[len(hosts)-1].Address
		return []string{fmt.Sprintf("programs take %v to mean their own host, so %s has the address %v", localhost, name, f.Addresses[name])}
	}
	return nil
}
