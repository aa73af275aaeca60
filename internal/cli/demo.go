package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cli/demo"
	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/counters"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
)

func init() { registerTop(topicRun, newDemoCommand) }

const demoPicture = `The fabric is up, and its subnet manager has routed it:

      spine1    spine2
       |    \  /    |
       |     \/     |
       |    /  \    |
       leaf1    leaf2
       |   |    |   |
    node1 node2 node3 node4`

// A demoStep is one thing that the demo did, with what that printed.
type demoStep struct {
	Title   string `json:"title"`
	Command string `json:"command,omitempty"`
	Output  string `json:"output"`
}

// A demoRun shows each step as it ends, unless the result is wanted as JSON.
type demoRun struct {
	cmd    *cobra.Command
	out    *printer
	client *api.Client
	steps  []demoStep
}

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Move data across a small fabric, and pull a cable",
		Long: `Demo starts a private fabric and runs a ping-pong and a bandwidth test across three of its
switches. It then pulls the cable that they used, and runs again. It uses the stock
ibv_rc_pingpong and perftest if they are installed, and otherwise softib's Go verbs.`,
	}
	d := &demoRun{cmd: cmd, out: newPrinter(cmd)}
	fabric := new(fabricFlags)
	fabric.addAdapterFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		err := withInstance(cmd, fabric, d.run)
		if err != nil || !d.out.json {
			return err
		}
		return d.out.print(d.steps, nil)
	}
	return cmd
}

func (d *demoRun) run(in *daemon.Instance) error {
	d.client = control.NewClient(in.Dir)
	d.say(demoPicture)
	workloads := demo.Stock(d.client)
	if len(workloads) == 0 {
		d.say("\nNo stock verbs program can run here, so this uses softib's Go verbs.\n" +
			"On Linux, install ibverbs-utils, ibverbs-providers and perftest to see those.")
		workloads = demo.InGo(in.Env)
	}
	for _, w := range workloads {
		if err := d.perform(w); err != nil {
			return err
		}
	}
	used, err := d.showUplinks("The switches counted it")
	if err != nil {
		return err
	}
	again := workloads[0]
	again.Title = "The manager has rerouted, so the ping-pong works again"
	for _, w := range []demo.Workload{d.pull(used), again} {
		if err := d.perform(w); err != nil {
			return err
		}
	}
	if _, err := d.showUplinks("It took the other uplink"); err != nil {
		return err
	}
	d.say("\nNext, run your own program: softib run -- PROGRAM")
	return nil
}

func (d *demoRun) say(text string) {
	if !d.out.json {
		fmt.Fprintln(d.cmd.OutOrStdout(), text)
	}
}

func (d *demoRun) perform(w demo.Workload) error {
	d.say("\n" + w.Title)
	if w.Command != "" {
		d.say("  $ " + w.Command)
	}
	output, err := w.Run(d.cmd.Context())
	output = strings.TrimRight(output, "\n")
	d.say("  " + strings.ReplaceAll(output, "\n", "\n  "))
	d.steps = append(d.steps, demoStep{w.Title, w.Command, output})
	return errors.Join(err, d.cmd.Context().Err())
}

// showUplinks returns the uplink of leaf1 that has sent the most.
func (d *demoRun) showUplinks(title string) (busiest string, err error) {
	err = d.perform(demo.Workload{Title: title, Command: "softib counter show leaf1:3 leaf1:4", Run: func(ctx context.Context) (string, error) {
		const bytesPerUnit = 4
		ports, err := counters.GetCounters.Call(ctx, d.client, lookup.Selection{At: []string{"leaf1:3", "leaf1:4"}})
		var lines strings.Builder
		var most uint64
		for _, p := range ports {
			sent := p.Counters["PortXmitData"]
			fmt.Fprintf(&lines, "%s has sent %d packets, %.1f MB\n", p.Port, p.Counters["PortXmitPkts"], float64(bytesPerUnit*sent)/1e6)
			if sent >= most {
				busiest, most = p.Port, sent
			}
		}
		return lines.String(), err
	}})
	return busiest, err
}

func (d *demoRun) pull(port string) demo.Workload {
	return demo.Workload{Title: "Pull the cable in use", Command: "softib link down " + port, Run: func(ctx context.Context) (string, error) {
		links, err := ops.CutLinks.Call(ctx, d.client, ops.Pull{Cables: ops.Cables{At: []string{port}}})
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%s to %s: %s", links[0].A, links[0].B, links[0].State), nil
	}}
}
