package cli

import (
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/topology"
)

// fabricFlags are the flags of every command that starts a fabric.
type fabricFlags struct {
	file string
	// model is nil unless --adapter is given.
	model    *plan.Model
	verbose  bool
	managers []string
	pace     float64
	chaos    uint64
	record   string
	parts    partFlags
	strict   strictFlags
	// options holds the flags that go to the daemon as they are.
	options daemon.Options
}

func addFabricFlags(cmd *cobra.Command) *fabricFlags {
	f := new(fabricFlags)
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "the fabric: softib's YAML, or a `FILE` of a real cluster, such as ibnetdiscover's output (default: four hosts, four switches)")
	f.addAdapterFlag(cmd)
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log what the fabric and its manager do")
	f.strict.addTo(cmd)
	flags.Uint64Var(&f.chaos, "chaos", 0, "do often what hardware may do and seldom does, such as late completions; the number `SEED` makes the choices")
	flags.Float64Var(&f.pace, "pace", 0, "hold link rates, latencies and lane weights, with time slowed by `FACTOR`: 0.01 or 100 makes 32 Gb/s show as 0.32")
	flags.BoolVar(&f.options.Isolate, "isolate", false, "give each host a network of its own, with IPoIB on ib0")
	flags.StringSliceVar(&f.managers, "sm", nil, "run subnet managers at these `NODE[:PORT]`s, or \"none\" to leave the fabric to OpenSM (default: as the fabric file says, else one in each subnet)")
	flags.StringVar(&f.options.StateDir, "sm-state", "", "keep all changes to the fabric, and its LIDs and groups, in `DIR`, for the next start")
	f.parts.addTo(cmd)
	return f
}

func (f *fabricFlags) addAdapterFlag(cmd *cobra.Command) {
	const usage = "make every adapter this `MODEL`: generic, connectx5, connectx6, connectx7, or real for that of its device id (default: as the fabric file says, else generic)"
	cmd.Flags().Func("adapter", usage, func(text string) error {
		f.model = new(plan.Model)
		return f.model.UnmarshalText([]byte(text))
	})
	_ = cmd.RegisterFlagCompletionFunc("adapter", cobra.FixedCompletions(plan.ModelNames, cobra.ShellCompDirectiveNoFileComp)) // the flag is new
}

// load reads the fabric file, and returns all the options but the directory.
func (f *fabricFlags) load(cmd *cobra.Command) (daemon.Options, error) {
	opts := f.options
	opts.File = f.file
	if err := f.strict.apply(&opts); err != nil {
		return opts, err
	}
	for _, at := range f.managers {
		if at != "none" {
			opts.Managers = append(opts.Managers, topology.Manager{At: at})
		} else if opts.NoManager = true; len(f.managers) > 1 {
			return opts, usagef("--sm none cannot go with a place for a manager")
		}
	}
	if cmd.Flags().Changed("chaos") {
		opts.Engine.Chaos = &f.chaos
	}
	if cmd.Flags().Changed("pace") {
		const slowest = 1e-6
		opts.Engine.Timed, opts.Engine.Pace = true, min(f.pace, 1/f.pace)
		if !(opts.Engine.Pace >= slowest) {
			return opts, usagef("--pace %v is out of range: want a share of real speed from %.6f to 1, such as 0.01", f.pace, slowest)
		}
	}
	opts.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: f.logLevel()}))
	var err error
	if cmd.Flags().Lookup("part") != nil {
		if opts.Parts, err = f.parts.options(cmd.Context()); err != nil {
			return opts, err
		}
	}
	if opts.Parts != nil && opts.Engine.Timed {
		return opts, usagef("--pace needs one clock, so it cannot go with parts")
	}
	opts.Topology, err = loadFabricWith(cmd, f.file, f.model)
	return opts, err
}

func (f *fabricFlags) logLevel() slog.Level {
	if f.verbose {
		return slog.LevelDebug
	}
	return slog.LevelWarn
}

// startInstance starts a fabric in dir, showing progress.
func startInstance(cmd *cobra.Command, opts daemon.Options, dir string) (*daemon.Instance, error) {
	described := (*plan.Fabric)(opts.Topology)
	warnings := described.StandInWarnings()
	if !opts.Isolate { // isolated hosts have other addresses
		warnings = append(warnings, described.MoveOffLocalhost()...)
	}
	if seed := opts.Engine.Chaos; seed != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "softib: chaos is on, with seed %d: --chaos %[1]d makes the same choices again\n", *seed)
	}
	shown := startProgress(cmd, "Building the fabric")
	opts.Dir, opts.Progress = dir, func(text string) { shown.setf("%s", text) }
	in, err := daemon.Start(cmd.Context(), opts)
	if shown.stop(); err == nil {
		for _, warning := range slices.Concat(warnings, in.Ops.Warnings, routecheck.Warnings(in.Cluster)) {
			warnf(cmd, "%s", warning)
		}
	}
	return in, err
}
