package cli

import (
	"cmp"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/umad"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

func init() { register("sm", newSMRunCommand) }

const (
	// smRunWindow is small because a real switch has little room for SMPs, and no flow control for them.
	smRunWindow = 4
	// smRunSweep finds what a lost trap would have told, and the loss of the manager's own link.
	smRunSweep = 10 * clock.Second
)

type smRunFlags struct {
	device, file, state, engine string
	port, window                int
	openSM                      topology.OpenSMFiles
	role                        ops.NewManager
	once, verbose               bool
}

func newSMRunCommand() *cobra.Command {
	var f smRunFlags
	cmd := &cobra.Command{
		Use: "run", Short: "Run the subnet manager as a program, over /dev/infiniband/umad",
		Long: `Run softib's subnet manager and administrator as an ordinary program, as OpenSM runs.
It has been tested on softib's hosts only, and has never met real hardware.

It runs until it is interrupted. SIGHUP makes it read every port again.`,
		Example: `  softib exec node1 -- softib sm run --priority 10
  softib exec node1 -- softib sm run --conf opensm.conf --state sm.db`,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	addDeviceFlags(cmd, &f.device, &f.port)
	flags.StringVarP(&f.file, "file", "f", "", "take the policy from this fabric `FILE`; its nodes only give names to GUIDs")
	flags.StringVar(&f.openSM.Conf, "conf", "", "take the policy from OpenSM's configuration `FILE`")
	flags.StringVar(&f.openSM.Partitions, "partitions", "", "OpenSM's partitions `FILE`")
	flags.StringVar(&f.openSM.QoSPolicy, "qos-policy", "", "OpenSM's QoS policy `FILE`")
	flags.StringVar(&f.engine, "routing", "", "the routing `ENGINE` (default: as the policy says, else by topology)")
	flags.StringVar(&f.state, "state", "", "keep LIDs, groups and services in `FILE`, for the next run")
	flags.IntVar(&f.window, "window", smRunWindow, "the most SMPs under way")
	flags.BoolVar(&f.once, "once", false, "bring the subnet up, and exit")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log each sweep")
	addRoleFlags(cmd, &f.role)
	return cmd
}

func (f *smRunFlags) run(cmd *cobra.Command) (err error) {
	if f.window < 1 {
		return usagef("--window must be at least 1")
	}
	device, err := findDevice(cmd, f.device, f.port)
	if err != nil {
		return err
	}
	opts := manager.Options{Window: f.window, Ticket: rand.Uint64() | 1}
	if opts.Policy, err = f.policy(cmd, device.GUID()); err != nil {
		return err
	}
	if f.state != "" {
		var file *state.Writer
		if file, opts.Saved, err = state.OpenWriter(f.state); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		opts.Save = file.Write
	}
	return f.manage(cmd, device, opts)
}

// policy returns what the files and the flags ask of the manager at a port.
func (f *smRunFlags) policy(cmd *cobra.Command, guid wire.GUID) (p policy.Policy, err error) {
	fabric := new(topology.Fabric)
	if f.file != "" {
		if fabric, err = loadFabric(cmd, f.file); err != nil {
			return p, err
		}
	}
	shown := len(fabric.Warnings)
	if err := fabric.ReadOpenSM(f.openSM); err != nil {
		return p, err
	}
	for _, w := range fabric.Warnings[shown:] {
		warnf(cmd, "%v", w)
	}
	given, role := policy.Given(fabric, guid)
	given.Routing.Engine = cmp.Or(f.engine, given.Routing.Engine)
	if p, err = policy.FromTopology(fabric, topology.NewIndex(fabric), given); err != nil {
		return p, err
	}
	p.SetRole(role)
	p.SetRole(topology.Manager(f.role))
	p.SweepEvery, p.Lifetimes = cmp.Or(p.SweepEvery, smRunSweep), p.Lifetimes.OrUsual()
	return p, err
}

func (f *smRunFlags) manage(cmd *cobra.Command, device umad.Device, opts manager.Options) error {
	port, err := umad.Open(device)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	level := slog.LevelInfo
	if f.verbose {
		level = slog.LevelDebug
	}
	log := manager.Logger{Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level})).With("at", device.String())}
	var m *manager.Manager
	opts.Notify = func(e manager.Event) {
		if log.Print(m, e); f.once && m != nil && m.Settled() {
			stop()
		}
	}
	if m, err = manager.Start(port, opts); err != nil {
		return err
	}
	defer m.Stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer close(hangups)
	defer signal.Stop(hangups)
	go func() {
		for range hangups {
			port.Post(func() { m.Sweep(true) })
		}
	}()
	if err := port.Run(ctx); err != nil || !f.once {
		return err
	}
	switch s := m.Status(); {
	case s.State == mad.SMStandby:
		return errors.New("the subnet already has a master, " + s.Master.String())
	case s.Last.Problem != "":
		return errors.New(s.Last.Problem)
	case !s.Settled:
		return errors.New("interrupted before the subnet was up")
	}
	return nil
}
