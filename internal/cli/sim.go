package cli

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/sim"
	"github.com/softib/softib/internal/sim/report"
	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/internal/sim/workload/chakra"
	"github.com/softib/softib/topology"
)

func init() { registerTop(topicOffline, newSimCommand) }

// simParameters are the scenario's parameters that have a flag of their own.
var simParameters = [][2]string{
	{"pattern", "the traffic `PATTERN`: permutation (the default), pingpong, stream, shift, uniform, incast, all-reduce, ring-allreduce, tree-allreduce, all-gather, reduce-scatter, broadcast, all-to-all or training"},
	{"workload", "run the job in a GOAL `FILE`, or in the folder of a Chakra trace"},
	{"hosts", "use only these `HOSTS`, such as node[1-16]"},
	{"ranks-per-host", "put `N` ranks of a job on each host (default: one for each port)"},
	{"placement", "the `ORDER` in which ranks go to hosts: block (the default), cyclic, random or listed"},
	{"rate", "give every link this `RATE`, such as 4xNDR"},
	{"down", "take this `NODE[:PORT]` down, and route around it, before the traffic starts; takes ranges, and may be repeated"},
	{"flows", "send the flows in a `CSV` with the columns source, destination, bytes, and perhaps start and sl"},
	{"size", "`BYTES` in each message or collective, such as 2000000 or 64KiB"},
	{"count", "send `N` messages from each host, or do N rounds"},
	{"mtu", "`BYTES` of payload in a packet (default: the most that all links carry)"},
	{"seed", "the `N` that all chance follows from"},
	{"load", "send at random times, at this `SHARE` of the link's rate"},
	{"duration", "stop after this much virtual `TIME`, such as 2ms"},
	{"host", "the hosts' `PROFILE`: ideal (the default), pci-x, or pcie1 to pcie6"},
}

type simFlags struct {
	file, csv, html string
	set, sweep      []string
	slurm           slurmFlags
}

func newSimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sim [SCENARIO]",
		Short: "Predict bandwidth, latency, and how long a job takes",
		Long: `Runs traffic through the fabric's own switches, adapters and subnet manager, in virtual
time. The same seed gives the same result. Flags replace what a scenario file says.

Without a scenario or --size, pingpong and stream sweep sizes from 1 byte to 1 MiB.`,
		Example: `  softib sim -f cluster.topo --pattern all-to-all --size 64KiB
  softib sim --workload job.goal --sweep fabric=full.yaml,cheap.yaml
  softib sim -f rails.yaml --host pcie5 --pattern all-reduce --size 256MiB --sweep down=none,spine1
  softib sim -f rails.yaml --host pcie5 --set parameters=7B --set tensor-parallel=8
  softib sim --pattern stream --host pcie2 --html report.html
  softib sim --pattern uniform --sweep load=0.2,0.5,0.8 --sweep seed=1..4 --csv load.csv
  softib sim examples/sim/incast.yaml`,
	}
	var f simFlags
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "the fabric `FILE` (default: the scenario's, else four hosts and four switches)")
	for _, p := range simParameters {
		flags.StringArray(p[0], nil, p[1])
	}
	flags.StringArrayVar(&f.set, "set", nil, "give any parameter a value, as `NAME=VALUE`, such as congestion-control=on")
	flags.StringArrayVar(&f.sweep, "sweep", nil, "run once for each value, on all cores: `NAME=A,B,C` or NAME=FIRST..LAST")
	flags.StringVar(&f.csv, "csv", "", "also write a table to `FILE`")
	flags.StringVar(&f.html, "html", "", "also write a page with plots to `FILE`")
	f.slurm.addTo(cmd)
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkOutputs(append(args, f.file, parameterOf(cmd, "flows"), parameterOf(cmd, "workload")), f.csv, f.html); err != nil {
			return err
		}
		s, err := f.scenario(cmd, args)
		if err != nil {
			return err
		}
		result, err := f.simulate(cmd, s)
		if err != nil || result == nil {
			return err
		}
		// What took long to compute is printed before a file has the chance to fail.
		if f.csv != "-" && f.html != "-" {
			if err := out.print(result, func(p *page) { printSimulation(p, result) }); err != nil {
				return err
			}
		}
		return errors.Join(saveReport(cmd, f.csv, result, report.WriteCSV), saveReport(cmd, f.html, result, report.WriteHTML))
	}
	return cmd
}

// parameterOf returns the value of one of simParameters. If the flag is repeated, lists add up, and otherwise the last counts.
func parameterOf(cmd *cobra.Command, name string) string {
	values, _ := cmd.Flags().GetStringArray(name) // each of them is one
	if name != "down" && name != "hosts" {
		values = values[max(len(values)-1, 0):]
	}
	return strings.Join(values, " ")
}

func (f *simFlags) scenario(cmd *cobra.Command, args []string) (s *scenario.Scenario, err error) {
	s = new(scenario.Scenario)
	if len(args) > 0 {
		if strings.HasSuffix(strings.TrimSuffix(args[0], ".gz"), ".goal") || chakra.IsTrace(args[0]) {
			return nil, usagef("%s is not a scenario: give a workload with --workload", args[0])
		}
		if s, err = scenario.Load(args[0]); err != nil {
			return nil, err
		}
	}
	var settings []string
	if f.file != "" {
		settings = append(settings, "fabric="+f.file)
	}
	for _, p := range simParameters {
		if cmd.Flag(p[0]).Changed {
			settings = append(settings, p[0]+"="+parameterOf(cmd, p[0]))
		}
	}
	for _, setting := range append(settings, f.set...) {
		name, value, _ := strings.Cut(setting, "=")
		if err := s.Set(name, value); err != nil {
			return nil, usageError{err}
		}
	}
	if s.Sweep == nil {
		s.Sweep = make(map[string][]string)
	}
	if len(args) == 0 && len(s.Traffic) > 0 && s.Traffic[0].Size == nil && (s.Traffic[0].Pattern == scenario.PingPong || s.Traffic[0].Pattern == scenario.Stream) {
		s.Sweep["size"] = []string{"1..1MiB"}
	}
	for _, sweep := range f.sweep {
		name, values, ok := strings.Cut(sweep, "=")
		if !ok {
			return nil, usagef("--sweep %s has no values: write NAME=A,B,C or NAME=FIRST..LAST", sweep)
		}
		s.Sweep[name] = hostlist.Split(values)
	}
	return s, nil
}

func (f *simFlags) simulate(cmd *cobra.Command, s *scenario.Scenario) (*sim.Report, error) {
	shown := startProgress(cmd, "Reading the files")
	defer shown.stop()
	options := sim.Options{
		Progress: func(share float64) { shown.setf("Simulating: %d %%", int(100*share)) },
		Load: func(s *scenario.Scenario) (*topology.Fabric, error) {
			if s.HasInlineFabric() {
				return s.LoadFabric()
			}
			return loadFabric(cmd, s.Fabric)
		},
	}
	if f.slurm.wanted {
		return f.slurm.simulate(cmd, s, options, shown)
	}
	return sim.Simulate(cmd.Context(), s, options)
}

func saveReport(cmd *cobra.Command, path string, r *sim.Report, write func(io.Writer, *sim.Report) error) error {
	if path == "" {
		return nil
	}
	var text bytes.Buffer
	if err := write(&text, r); err != nil {
		return err
	}
	return writeOutput(cmd, path, text.Bytes())
}
