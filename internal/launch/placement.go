package launch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A placement says where a job runs.
type placement struct {
	// first is the host that runs mpirun. Open MPI puts the first ranks there, if it is in the job.
	first string
	// dealtOver is empty if the user's options for mpirun choose the hosts.
	dealtOver []string
}

// A mention is a host's name or address, and where the user wrote it.
type mention struct{ name, where string }

// place leaves it to mpirun to interpret the user's lists of hosts, as it does on the cluster. We
// read them only to choose the first host, and to catch a wrong name before any rank starts.
func (j *Job) place(given options, fabric []Host) (placement, error) {
	mentions, chosen, err := j.mentions(given)
	switch {
	case err != nil:
		return placement{}, err
	case chosen && len(j.Hosts) > 0:
		return placement{}, errors.New("both --hosts and an option of mpirun choose the hosts; give only one")
	case chosen:
		first, err := firstHost(mentions, fabric)
		return placement{first: first}, err
	case len(j.Hosts) == 0:
		var names []string
		for _, h := range fabric[:min(j.Ranks, len(fabric))] {
			names = append(names, h.Name)
		}
		return placement{names[0], names}, nil
	}
	known := newDirectory(fabric)
	var names []string
	for _, name := range j.Hosts {
		switch host, found := known.find(name); {
		case !found:
			return placement{}, noHost(name)
		case slices.Contains(names, host.Name):
			return placement{}, fmt.Errorf("--hosts names %s twice; for several ranks on a host, raise -n", name)
		default:
			names = append(names, host.Name)
		}
	}
	return placement{names[0], names}, nil
}

// hostFileVariables name a file that stands in for the option.
var hostFileVariables = map[Family]string{
	OpenMPI4: "OMPI_MCA_orte_default_hostfile", OpenMPI5: "PRTE_MCA_prte_default_hostfile", MPICH: "HYDRA_HOST_FILE",
	IntelMPI: "I_MPI_HYDRA_HOST_FILE",
}

// mentions lists the hosts that the user names to mpirun, and reports whether the user has chosen any.
func (j *Job) mentions(given options) (all []mention, chosen bool, err error) {
	for _, list := range given.values(hostListOptions...) {
		for entry := range strings.SplitSeq(list, ",") {
			all = append(all, mention{hostOf(entry), "the list " + list})
		}
	}
	files := given.values(slices.Concat(hostFileOptions, rankfileOptions)...)
	for _, policy := range given.values("map-by") {
		if _, file, ok := strings.Cut(strings.Replace(policy, ":FILE=", ":file=", 1), ":file="); ok {
			files = append(files, strings.Split(file, ":")[0])
		}
	}
	chosen = len(all) > 0 || len(files) > 0 || given.has(appFileOptions...)
	if file := os.Getenv(hostFileVariables[j.Family]); file != "" && !chosen && len(j.Hosts) == 0 {
		files, chosen = []string{file}, true
	}
	for _, file := range files {
		info, err := os.Stat(file)
		if err == nil && !info.Mode().IsRegular() {
			continue // a pipe can be read only once
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, false, fmt.Errorf("reading the list of hosts: %w", err)
		}
		all = append(all, readHostFile(file, string(text))...)
	}
	return all, chosen, nil
}

// readHostFile takes the host from each line: "node1 slots=2" of Open MPI, "node1:2" of MPICH, or
// "rank 0=node1 slot=0" of a rankfile.
func readHostFile(file, text string) (all []mention) {
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line, _, _ = strings.Cut(line, "//")
		if words := strings.Fields(line); len(words) > 1 && words[0] == "rank" {
			_, line, _ = strings.Cut(line, "=")
		}
		if words := strings.Fields(line); len(words) > 0 {
			all = append(all, mention{hostOf(words[0]), fmt.Sprintf("%s:%d", file, i+1)})
		}
	}
	return all
}

// WithoutUser returns the host of USER@HOST. All hosts have the same users, and programs run as the fabric's.
func WithoutUser(login string) string { return login[strings.LastIndexByte(login, '@')+1:] }

// hostOf drops the user and the number of slots from an entry.
func hostOf(entry string) string {
	name, _, _ := strings.Cut(WithoutUser(entry), ":")
	return name
}

// firstHost checks the names. If one of them is "localhost", mpirun runs on the fabric's first host.
func firstHost(mentions []mention, fabric []Host) (string, error) {
	known := newDirectory(fabric)
	first, local := "", false
	for _, m := range mentions {
		switch host, found := known.find(m.name); {
		case m.name == "localhost" || m.name == "127.0.0.1":
			local = true
		case m.name == "" || strings.ContainsAny(m.name, "+^![/*"):
			// Open MPI's relative hosts, exclusions, ranges and comments are left for it to check.
		case !found:
			return "", fmt.Errorf("%s: %w", m.where, noHost(m.name))
		case first == "":
			first = host.Name
		}
	}
	if local || first == "" {
		return fabric[0].Name, nil
	}
	return first, nil
}
