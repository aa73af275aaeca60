package launch

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// The options that concern us, without their dashes. Open MPI takes each with one dash or two.
var (
	hostListOptions = []string{"H", "host", "hosts", "hostlist"}
	hostFileOptions = []string{"f", "hostfile", "machinefile", "machine", "default-hostfile"}
	rankfileOptions = []string{"rf", "rankfile"}
	// These name a file of whole command lines.
	appFileOptions = []string{"app", "configfile"}
	perHostOptions = []string{"N", "npernode", "ppn", "perhost", "grr"}
	mappingOptions = slices.Concat(perHostOptions, []string{"map-by", "bynode", "byslot", "bycore", "pernode", "npersocket"})
	bindingOptions = []string{"bind-to", "bind-to-core", "bind-to-socket", "cpu-set", "cpu-list"}
)

// We must know which options take values, to tell where the program's own arguments begin.
var (
	twoValues = []string{"mca", "gmca", "omca", "gomca", "prtemca", "pmixmca", "gpmixmca", "genv", "env"}
	oneValue  = slices.Concat(hostListOptions, hostFileOptions, rankfileOptions, appFileOptions, perHostOptions, []string{
		"n", "np", "c", "x", "map-by", "rank-by", "bind-to", "wdir", "wd", "path", "prefix", "output", "display",
		"genvlist", "envlist", "launcher", "launcher-exec", "bootstrap", "demux", "rmk", "iface", "localhost",
	})
)

// optionOfParameter has Open MPI's parameters that do the same as one of those options.
var optionOfParameter = map[string]string{
	"orte_default_hostfile": "default-hostfile", "prte_default_hostfile": "default-hostfile",
	"orte_default_dash_host": "host", "prte_default_dash_host": "host", "rmaps_rank_file_path": "rankfile", "orte_rankfile": "rankfile",
	"rmaps_base_mapping_policy": "map-by", "rmaps_default_mapping_policy": "map-by",
	"hwloc_base_binding_policy": "bind-to", "hwloc_default_binding_policy": "bind-to",
}

// An option is one that the user has given to mpirun.
type option struct{ name, value string }

type options []option

// options picks mpirun's options out of its arguments. Those of each further program, after a ":", count too.
func (f Family) options(args []string) (found options) {
	for len(args) > 0 {
		if !strings.HasPrefix(args[0], "-") || args[0] == "--" {
			next := slices.Index(args, ":")
			if next < 0 {
				break
			}
			args = args[next+1:]
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		if args = args[1:]; !joined {
			count := min(f.valueCount(name, args), len(args))
			value, args = strings.Join(args[:count], " "), args[count:]
		}
		if parameter, setting, _ := strings.Cut(value, " "); strings.HasSuffix(name, "mca") && optionOfParameter[parameter] != "" {
			name, value = optionOfParameter[parameter], setting
		}
		found = append(found, option{name, value})
	}
	return found
}

// valueCount takes the word after an unknown option for its value, unless that is an option or a program.
func (f Family) valueCount(name string, rest []string) int {
	switch {
	case len(rest) == 0:
		return 0
	case (f == MPICH || f == IntelMPI) && slices.Contains(twoValues, name) && strings.Contains(rest[0], "="): // as in -genv NAME=VALUE
		return 1
	case slices.Contains(twoValues, name):
		return 2
	case slices.Contains(oneValue, name):
		return 1
	case strings.HasPrefix(rest[0], "-"):
		return 0
	}
	for _, path := range []string{rest[0], "./" + rest[0]} {
		if _, err := exec.LookPath(path); err == nil {
			return 0
		}
	}
	return 1
}

// values returns the values of all the options that have one of the names.
func (all options) values(names ...string) (values []string) {
	for _, o := range all {
		if slices.Contains(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

func (all options) has(names ...string) bool { return len(all.values(names...)) > 0 }

// ranksPerHost returns how many ranks the user wants on each host, or 0.
func (all options) ranksPerHost() int {
	counts := all.values(perHostOptions...)
	for _, policy := range all.values("map-by") {
		if words := strings.Split(policy, ":"); len(words) > 2 && words[0] == "ppr" && words[2] == "node" {
			counts = append(counts, words[1])
		}
	}
	if len(counts) == 0 {
		return 0
	}
	n, _ := strconv.Atoi(counts[0]) // mpirun explains a bad number
	return max(n, 0)
}
