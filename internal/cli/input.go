package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/fabricfile"
	"github.com/softib/softib/internal/config/generate"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/topology"
)

// loadFabric reads a fabric file and prints its warnings. "-" is standard input, and
// "" the default fabric.
func loadFabric(cmd *cobra.Command, file string) (*topology.Fabric, error) {
	return loadFabricWith(cmd, file, nil)
}

// loadFabricWith also gives all hosts' adapters a model, unless that is nil.
func loadFabricWith(cmd *cobra.Command, file string, model *plan.Model) (_ *topology.Fabric, err error) {
	var draft fabricfile.Draft
	if file == "" {
		draft.Fabric = generate.Default()
	} else {
		var source textfile.Source
		var data []byte
		if source, data, err = readInput(cmd, file); err == nil {
			draft, err = fabricfile.ParseDraft(source, data)
		}
	}
	if err != nil {
		return nil, err
	}
	if model != nil {
		draft.SetModel(*model)
	}
	f := (*topology.Fabric)(draft.Finish())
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
