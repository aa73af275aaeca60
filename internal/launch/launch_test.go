package launch

import (
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var fourHosts = []Host{
	{Name: "node1", Address: netip.MustParseAddr("127.1.0.1")}, {Name: "node2", Address: netip.MustParseAddr("127.1.0.2")},
	{Name: "node3", Address: netip.MustParseAddr("127.1.0.3")}, {Name: "node4", Address: netip.MustParseAddr("127.1.0.4")},
}

func TestWhoChoosesTheHosts(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"open": "# two\r\n\r\nnode4 slots=2\r\nnode2", "hydra": "node3:2\n127.1.0.2\n", "ranks": "rank 0=node2 slot=0\n", "wrong": "node1\nnode9 slots=1\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		family Family
		args   string
		// want is the first host and the list that we add, or else an error.
		want string
	}{
		{OpenMPI4, "sh", "node1 node1:1,node2:1"},
		{OpenMPI4, "sh -f open --hostfile open", "node1 node1:1,node2:1"},
		{OpenMPI4, "--tag-output sh -H node3", "node1 node1:1,node2:1"},
		{OpenMPI4, "--map-by ppr:2:node sh", "node1 node1:2,node2:2"},
		{OpenMPI4, "--mca a sh --timeout 5 -machinefile open sh", "node4 "},
		{OpenMPI5, "--hostfile=open sh", "node4 "},
		{OpenMPI5, "--map-by rankfile:file=ranks sh", "node2 "},
		{OpenMPI5, "sh -x : -H node3:2 sh", "node3 "},
		{OpenMPI4, "-H node3,localhost sh", "node1 "},
		{MPICH, "-genv A=b -f hydra sh", "node3 "},
		{MPICH, "-genv A -f sh", "node1 node1,node2"},
		{MPICH, "-hosts NODE3,node1 sh", "node3 "},
		{MPICH, "-f wrong sh", `wrong:2: there is no host "node9"`},
		{MPICH, "-hosts node1,node7:2 sh", `the list node1,node7:2: there is no host "node7"`},
		{OpenMPI4, "--hostfile missing sh", "reading the list of hosts: open missing"},
	} {
		command, err := (&Job{Ranks: 2, Family: c.family, Args: strings.Fields(c.args)}).Command(fourHosts)
		if err != nil {
			if !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %s", c.args, err, c.want)
			}
			continue
		}
		got, ours := command.Host+" ", command.Args[:len(command.Args)-len(strings.Fields(c.args))]
		if i := max(slices.Index(ours, "--host"), slices.Index(ours, "-hosts")); i >= 0 {
			got += ours[i+1]
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.args, got, c.want)
		}
	}
}

func FuzzHostFileAndOptions(f *testing.F) {
	f.Add("node1 slots=2 # a\nrank 0=node2 slot=1\nnode3:4")
	f.Add("--mca a b -N 2 sh : -H=node1 --map-by ppr:2:node")
	f.Fuzz(func(t *testing.T, text string) {
		for _, m := range readHostFile("f", text) {
			if !strings.Contains(text, m.name) || strings.ContainsAny(m.name, "\n#:") {
				t.Errorf("%q gave the host %q", text, m.name)
			}
		}
		words := strings.Fields(text)
		if found := OpenMPI4.options(words); len(found) > len(words) || found.ranksPerHost() < 0 {
			t.Errorf("%q gave %v", text, found)
		}
	})
}

func TestSettingsForAMachineWithTooFewCores(t *testing.T) {
	const yield, late, shrink = "OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_pml_ucx_progress_iterations=300", "UCX_USE_MT_MUTEX=y"
	t.Setenv("UCX_RC_RX_QUEUE_LEN", "1000")
	cores := runtime.NumCPU()
	for _, c := range []struct {
		ranks                        int
		connectX, yieldsLate, shrunk bool
	}{{cores, false, true, false}, {cores, true, false, false}, {cores + 1, false, false, true}} {
		fabric := slices.Clone(fourHosts)
		for i := range fabric {
			fabric[i].ConnectX = c.connectX
		}
		command, err := (&Job{Ranks: c.ranks, Args: []string{"sh"}}).Command(fabric)
		if err != nil || !slices.Contains(command.Env, yield) || slices.Contains(command.Env, late) != c.yieldsLate || slices.Contains(command.Env, shrink) != c.shrunk {
			t.Errorf("%+v: %v, %v", c, command.Env, err)
		}
		if strings.Contains(strings.Join(command.Env, " "), "UCX_RC_RX_QUEUE_LEN") {
			t.Errorf("the user's setting is replaced: %v", command.Env)
		}
	}
	if command, err := (&Job{Ranks: cores - 1, Args: []string{"sh"}}).Command(fourHosts); cores > 1 && (err != nil || slices.Contains(command.Env, yield)) {
		t.Errorf("with a core to spare: %v, %v", command, err)
	}
}
