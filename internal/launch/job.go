package launch

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// A Host is a host of the fabric.
type Host struct {
	Name    string
	Address netip.Addr
	// Part tells apart the hosts of different processes, which may be on different machines.
	Part int
	// ConnectX is set if each of its adapters is one.
	ConnectX bool
}

// A Job is one MPI program to run.
type Job struct {
	Ranks int
	// Hosts, if given, are the hosts to deal the ranks out over.
	Hosts []string
	// Args are the user's options for mpirun, then the program and its arguments.
	Args []string
	// Mpirun is the MPI's launcher, and Softib is our own path.
	Mpirun, Softib string
	Family         Family
}

// A Command starts a job.
type Command struct {
	// Host runs it.
	Host string
	Args []string
	// Env holds NAME=VALUE settings that replace the user's.
	Env []string
}

// Identify finds out which MPI a launcher belongs to.
func Identify(mpirun string) (Family, error) {
	out, err := exec.Command(mpirun, "--version").CombinedOutput()
	version := string(out)
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist):
		return 0, fmt.Errorf("%s is not installed; install Open MPI or MPICH, or name its mpirun with --mpirun", mpirun)
	case strings.Contains(version, "(Open MPI) 4."), strings.Contains(version, "(OpenRTE)"):
		return OpenMPI4, nil
	case strings.Contains(version, "(Open MPI)"):
		return OpenMPI5, nil
	case strings.Contains(version, "HYDRA"):
		return MPICH, nil
	case strings.Contains(version, "Intel(R) MPI"):
		return IntelMPI, nil
	}
	return 0, fmt.Errorf("%s does not belong to Open MPI, MPICH or Intel MPI; with --version it printed %.200q", mpirun, version)
}

// Command returns what runs the job on a fabric with the given hosts.
func (j *Job) Command(fabric []Host) (Command, error) {
	if len(fabric) == 0 {
		return Command{}, errors.New("the fabric has no hosts")
	}
	given := j.Family.options(j.Args)
	p, err := j.place(given, fabric)
	if err != nil {
		return Command{}, err
	}
	p.dealtOver = resolvable(p.dealtOver, fabric)
	s := setup{Job: j, fabric: fabric, given: given, placement: p}
	s.ucx()
	switch j.Family {
	case MPICH:
		s.hydra()
	case IntelMPI:
		s.intel()
	default:
		s.openMPI()
	}
	return Command{p.first, slices.Concat([]string{j.Mpirun, "-n", strconv.Itoa(j.Ranks)}, s.args, j.Args), s.env}, nil
}

// A setup collects the options and settings that we add to the user's.
type setup struct {
	*Job
	placement
	fabric []Host
	given  options

	args, env []string
}

// suggest makes each NAME=VALUE setting, unless the user has set that variable.
func (s *setup) suggest(settings ...string) {
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		if _, set := os.LookupEnv(name); !set {
			s.env = append(s.env, setting)
		}
	}
}

// require makes settings without which ranks would not start on the fabric.
func (s *setup) require(settings ...string) { s.env = append(s.env, settings...) }
