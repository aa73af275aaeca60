package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/topology"
)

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
