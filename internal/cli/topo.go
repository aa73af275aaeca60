package cli

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/topology"
)

func init() {
	registerTop(topicOffline, group("topo", "Show, convert and compare fabric files"))
	register("topo", newTopoConvertCommand)
}

func newTopoConvertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert [FILE]",
		Short: "Write a fabric in another format",
		Long:  `Write a fabric in another format. FILE may be "-"; without it, the default fabric is written.`,
		Example: `  ibnetdiscover | softib topo convert - -o cluster.yaml
  softib topo convert cluster.topo --to dot | dot -Tsvg > cluster.svg`,
	}
	out, to := newPrinter(cmd), topology.YAML
	addChoice(cmd, &to, "to", "the `FORMAT`: %s", topology.YAML, topology.Ibnetdiscover, topology.Dot, topology.Slurm)
	output := cmd.Flags().StringP("output", "o", "", "write to `FILE`, not to standard output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkOutputs(args, *output); err != nil {
			return err
		}
		f, err := loadFabric(cmd, optionalArg(args))
		if err != nil {
			return err
		}
		if to == topology.Ibnetdiscover && beyondDump(f) {
			warnf(cmd, "this format has only nodes, cables and rates: the other settings are left out")
		}
		var text bytes.Buffer
		if err := f.Write(&text, to); err != nil {
			return err
		}
		hasKeys := to == topology.YAML && len(plan.SecretKeys(&f.Sections)) > 0
		return out.printDocument(string(to), *output, text.Bytes(), modeFor(hasKeys))
	}
	return cmd
}

// beyondDump reports whether the fabric has more than ibnetdiscover's format can hold.
func beyondDump(f *topology.Fabric) bool {
	return !reflect.ValueOf(f.Sections).IsZero() || slices.ContainsFunc(f.Links, func(l topology.Link) bool {
		return l != topology.Link{A: l.A, B: l.B, Rate: l.Rate}
	})
}
