package cli

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/topology"
)

func init() {
	registerGroup("", "topo", "Show, convert and compare fabric files")
	register("topo", newTopoConvertCommand)
}

// loadFabric reads a fabric file and prints its warnings. "-" is standard input, and
// "" the default fabric.
func loadFabric(cmd *cobra.Command, file string) (f *topology.Fabric, err error) {
	switch file {
	case "":
		return topology.Default(), nil
	case "-":
		const name = "standard input"
		var data []byte
		if data, err = textfile.ReadAll(name, cmd.InOrStdin()); err == nil {
			f, err = topology.Parse(name, data)
		}
	default:
		f, err = topology.Load(file)
	}
	if err != nil {
		return nil, err
	}
	for _, w := range f.Warnings {
		warnf(cmd, "%v", w)
	}
	return f, nil
}

func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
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
		return out.printDocument(string(to), *output, text.Bytes())
	}
	return cmd
}

// beyondDump reports whether the fabric has more than ibnetdiscover's format can hold.
func beyondDump(f *topology.Fabric) bool {
	return !reflect.ValueOf(f.Sections).IsZero() || slices.ContainsFunc(f.Links, func(l topology.Link) bool {
		return l != topology.Link{A: l.A, B: l.B, Rate: l.Rate}
	})
}
