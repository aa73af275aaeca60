package launch

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/daemon/hosts"
)

// A Family is the MPIs that have one kind of launcher.
type Family int

// The families.
const (
	OpenMPI4 Family = iota
	OpenMPI5
	MPICH
	IntelMPI
)

// crowded reports whether the job has more ranks than the machine has cores.
func (s *setup) crowded() bool { return s.Ranks > runtime.NumCPU() }

// onConnectX reports whether each host that may run a rank has only ConnectX adapters.
func (s *setup) onConnectX() bool {
	return !slices.ContainsFunc(s.fabric, func(h Host) bool {
		return !h.ConnectX && (len(s.dealtOver) == 0 || slices.Contains(s.dealtOver, h.Name))
	})
}

// shrinkUCX makes UCX's queues smaller, because by default they take 80 MB for each rank. It also replaces
// UCX's spin lock with a mutex: spinning wastes a whole time slice whenever the lock's holder has no core.
func (s *setup) shrinkUCX() {
	receives := strconv.Itoa(min(max(128, 2*s.Ranks), 4095))
	s.suggest("UCX_RC_RX_QUEUE_LEN="+receives, "UCX_UD_RX_QUEUE_LEN="+receives, "UCX_RC_RX_BUFS_GROW="+receives,
		"UCX_RC_TX_BUFS_GROW=64", "UCX_UD_TX_BUFS_GROW=64", "UCX_USE_MT_MUTEX=y")
}

// ucx names UCX's transports, because hosts on one machine would prefer shared memory or TCP.
func (s *setup) ucx() {
	if s.crowded() {
		s.shrinkUCX()
	}
	if s.onConnectX() {
		s.suggest("UCX_TLS=rc_mlx5,ud_mlx5,self")
		return
	}
	// All ranks take the same transports. Otherwise some would do atomic operations in the adapter
	// and some in software, and UCX cannot mix the two.
	s.suggest("UCX_TLS=rc_verbs,ud_verbs,self")
	s.suggest(hosts.WeakFence...)
}

func (s *setup) openMPI() {
	// Version 5 has another runtime, whose settings have other names.
	prefix, core, ssh, networkSetting := "OMPI_MCA_", "orte_", "rsh", "oob_tcp_if_include"
	if s.Family == OpenMPI5 {
		prefix, core, ssh, networkSetting = "PRTE_MCA_", "prte_", "ssh", "prte_if_include"
	}
	launcher := prefix + "plm_" + ssh + "_"

	// Inside an allocation, Open MPI would take its hosts from the batch system, and launch through it.
	s.require(prefix+"plm="+ssh, prefix+"ras=^slurm,tm,pbs,lsf,gridengine,alps,loadleveler",
		launcher+"disable_qrsh=1", launcher+"disable_llspawn=1")

	agent := s.Softib
	if strings.ContainsAny(agent, " :") { // Open MPI splits its agent's command at these
		agent = filepath.Base(s.Softib)
		s.require("PATH=" + filepath.Dir(s.Softib) + string(os.PathListSeparator) + os.Getenv("PATH"))
	}
	s.suggest(launcher+"agent="+agent+" exec -c", launcher+"no_tree_spawn=1",
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_pml=ucx", "OMPI_MCA_osc=ucx", "OMPI_MCA_btl=self")
	s.suggest(hosts.UCXOnAnyDevice...)
	if network := s.daemonNetwork(); network != "" {
		s.suggest(prefix + networkSetting + "=" + network)
	}
	if slices.ContainsFunc(s.fabric, func(h Host) bool { return strings.Contains(h.Name, ".") }) {
		s.suggest(prefix + core + "keep_fqdn_hostnames=1")
	}
	// The fabric's poller needs a core too.
	if s.Ranks >= runtime.NumCPU() {
		s.suggest("OMPI_MCA_mpi_yield_when_idle=1")
	}
	// A trapped doorbell needs no poller, and its answer is quickest if the rank has not yielded meanwhile.
	if s.Ranks == runtime.NumCPU() && !s.onConnectX() {
		s.suggest("OMPI_MCA_pml_ucx_progress_iterations=300")
	}

	// Each daemon would start a session, which Linux schedules as a group of its own. A rank that
	// yields then gives way to no other, and the fabric gets no more time than one host.
	// A daemon that stays attached counts against the limit of launches under way.
	s.suggest(launcher + "num_concurrent=" + strconv.Itoa(len(s.fabric)))
	if !s.given.has("leave-session-attached") {
		s.args = append(s.args, "--leave-session-attached")
	}
	// Each host would bind its first rank to the machine's first core.
	if !s.given.has(bindingOptions...) && !s.given.has(rankfileOptions...) {
		s.args = append(s.args, "--bind-to", "none")
		if s.Family == OpenMPI4 { // or each rank reads the machine's PCI devices, to see whether it should bind itself
			s.suggest("OMPI_MCA_orte_bound_at_launch=1")
		}
	}
	if len(s.dealtOver) == 0 {
		return
	}
	if !s.given.has(mappingOptions...) {
		s.args = append(s.args, "--map-by", "node")
	}
	slots := ":" + strconv.Itoa(max(s.given.ranksPerHost(), (s.Ranks+len(s.dealtOver)-1)/len(s.dealtOver)))
	s.args = append(s.args, "--host", strings.Join(s.dealtOver, slots+",")+slots)
}

// daemonNetwork returns the interface over which Open MPI's daemons talk, or "" to let them choose.
func (s *setup) daemonNetwork() string {
	first := s.fabric[0]
	switch {
	case !first.Address.IsLoopback():
		return "ib0"
	case s.Family == OpenMPI5: // it refuses loopback
		return ""
	case slices.ContainsFunc(s.fabric, func(h Host) bool { return h.Part != first.Part }) && hasNetwork():
		return ""
	}
	return "lo"
}

// hasNetwork reports whether this machine could reach another. If not, all parts are on this one.
func hasNetwork() bool {
	interfaces, _ := net.Interfaces() // then it has none that we can use
	return slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp })
}

func (s *setup) hydra() {
	// Slurm sets this variable in its jobs, to an option of srun.
	s.require("HYDRA_LAUNCHER_EXTRA_ARGS=exec -c")
	s.suggest("MPIR_CVAR_NOLOCAL=1")
	// The launcher passes the environment on. Hydra's own copy would put SOFTIB_HOST wrong.
	s.args = append(s.args, "-genvnone", "-rmk", "user", "-launcher", "rsh", "-launcher-exec", s.Softib)
	if len(s.dealtOver) > 0 {
		s.args = append(s.args, "-hosts", strings.Join(s.dealtOver, ","))
	}
}

// intel uses the hosts' ssh. Its launcher copies the environment to the ranks.
func (s *setup) intel() {
	s.require("I_MPI_HYDRA_BOOTSTRAP=ssh", "I_MPI_HYDRA_BOOTSTRAP_EXEC=ssh")
	s.suggest("I_MPI_PIN=off") // each host would pin its first rank to the machine's first cores
	if len(s.dealtOver) == 0 {
		return
	}
	if !s.given.has(perHostOptions...) {
		s.args = append(s.args, "-ppn", "1")
	}
	s.args = append(s.args, "-hosts", strings.Join(s.dealtOver, ","))
}
