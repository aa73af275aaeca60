package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/manager/umad"
	"github.com/softib/softib/internal/snapshot"
)

func init() { registerTop(topicOffline, newSnapshotCommand) }

const mostSnapshotWindow = 256

type snapshotFlags struct {
	device, output, keyFile string
	port                    int
	options                 snapshot.Options
}

// A snapshotSummary is the result of "snapshot --json".
type snapshotSummary struct {
	File     string   `json:"file"`
	Nodes    int      `json:"nodes"`
	Requests int      `json:"requests"`
	Problems []string `json:"problems"`
}

func newSnapshotCommand() *cobra.Command {
	var f snapshotFlags
	cmd := &cobra.Command{
		Use: "snapshot", Short: "Read a cluster's cables, ports, counters and routes into a file",
		Long: `Read the subnet of one of this machine's InfiniBand ports into one file: its nodes, cables, ports,
counters, firmware, managers and forwarding tables. Each command that takes a fabric file reads it.
"softib doctor" and "softib rates" work out rates from two.

It is an ordinary program over /dev/infiniband/umad, which on a real cluster takes root. It only reads.
It has been tested on softib's hosts only, and has never met real hardware.`,
		Example: `  softib snapshot -o cluster.json && softib doctor -f cluster.json
  softib exec node1 -- softib snapshot -o copy.json`,
	}
	out, flags := newPrinter(cmd), cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`, not to standard output")
	addDeviceFlags(cmd, &f.device, &f.port)
	flags.IntVar(&f.options.Window, "window", smRunWindow, "the most requests under way")
	flags.StringVar(&f.options.Tables, "tables", snapshot.FromManager, "read forwarding tables from this `SOURCE`: manager, switches or none")
	flags.StringVar(&f.keyFile, "m-key-file", "", "the `FILE` that has the subnet's M_Key, as one number")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.check(); err != nil {
			return err
		}
		result, err := f.take(cmd)
		if err != nil {
			return err
		}
		return f.write(out, result)
	}
	return cmd
}

func (f *snapshotFlags) check() error {
	if f.options.Window < 1 || f.options.Window > mostSnapshotWindow {
		return usagef("--window must be from 1 to %d", mostSnapshotWindow)
	}
	if !slices.Contains([]string{snapshot.FromManager, snapshot.FromSwitches, snapshot.NoTables}, f.options.Tables) {
		return usagef("--tables must be manager, switches or none, not %q", f.options.Tables)
	}
	if f.keyFile != "" {
		text, err := textfile.ReadText(f.keyFile)
		if err != nil {
			return err
		}
		if f.options.MKey, err = textfile.ParseNumber(text, 1<<64-1); err != nil {
			return textfile.Errorf(f.keyFile, 0, "want only the M_Key in this file, such as 0x1234") // the text may be a secret
		}
	}
	return checkOutputs([]string{f.keyFile}, f.output)
}

func (f *snapshotFlags) take(cmd *cobra.Command) (result *snapshot.Result, failure error) {
	device, err := findDevice(cmd, f.device, f.port)
	if err != nil {
		return nil, err
	}
	port, err := umad.Open(device)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w: run as root, as for ibnetdiscover", err)
	} else if err != nil {
		return nil, err
	}
	defer port.Close()
	shown := startProgress(cmd, "")
	defer shown.stop()
	f.options.Progress = func(stage string) { shown.setf("%s", stage) }
	ctx, finished := context.WithCancel(cmd.Context())
	defer finished()
	failure = errors.New("interrupted, so no snapshot was written")
	snapshot.Take(port, time.Now(), f.options, func(r *snapshot.Result, err error) {
		result, failure = r, err
		finished()
	})
	err = port.Run(ctx)
	return result, cmp.Or(err, failure)
}

func (f *snapshotFlags) write(out *printer, result *snapshot.Result) error {
	data, err := result.Encode()
	if len(data) > textfile.MaxSize {
		result.Tables, result.Problems = "", append(result.Problems, fmt.Sprintf("the forwarding tables were left out, since a file may have at most %d MiB", textfile.MaxSize>>20))
		for i := range result.Nodes {
			result.Nodes[i].Table = nil
		}
		data, err = result.Encode()
	}
	if err != nil {
		return err
	}
	for _, problem := range result.Problems {
		warnf(out.cmd, "%s", problem)
	}
	if err := writeOutput(out.cmd, f.output, data); err != nil || f.output == "" || f.output == "-" {
		return err
	}
	summary := snapshotSummary{f.output, len(result.Nodes), result.Requests, append([]string{}, result.Problems...)}
	return out.print(summary, func(p *page) {
		p.linef("Wrote %d nodes to %s, with %d requests.", summary.Nodes, summary.File, summary.Requests)
	})
}

// addDeviceFlags gives a command the flags that choose a port of this machine.
func addDeviceFlags(cmd *cobra.Command, device *string, port *int) {
	cmd.Flags().StringVarP(device, "device", "d", "", "the adapter's `NAME` (default: the first with a link)")
	cmd.Flags().IntVarP(port, "port", "p", -1, "the adapter's port (default: the first with a link)")
	cmd.Flags().Lookup("port").DefValue = "0" // keeps the -1 out of the help
}

func findDevice(cmd *cobra.Command, adapter string, port int) (umad.Device, error) {
	device, err := umad.Find(adapter, port)
	if errors.Is(err, umad.ErrNoPort) {
		err = fmt.Errorf(`%w; to run on a host of a fabric, use "softib exec HOST -- %s"`, err, cmd.CommandPath())
	}
	return device, err
}
