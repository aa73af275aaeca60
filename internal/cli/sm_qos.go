package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ops"
)

func init() {
	register("sm", group("qos", "Show and replace the QoS while the fabric runs"))
	register("sm qos", func() *cobra.Command {
		cmd := &cobra.Command{Use: "show", Short: "Print the QoS, as the qos section of a fabric file"}
		return settledCommand(cmd, ops.GetQoS, noRequest, printDocument)
	})
	register("sm qos", func() *cobra.Command {
		cmd := &cobra.Command{
			Use: "set FILE", Short: "Replace the QoS with that of a file which has only a qos section",
			Example: "  softib sm qos show >qos.yaml\n  softib sm qos set qos.yaml",
		}
		return settledCommand(cmd, ops.SetQoS, func(args []string) (ops.QoSDocument, error) {
			file, err := readDocument(args)
			return ops.QoSDocument{Document: file}, err
		}, printDocument)
	})
}

// readDocument reads the file that is a command's one argument.
func readDocument(args []string) (ops.Document, error) {
	data, err := textfile.Read(args[0])
	if err != nil {
		return ops.Document{}, err
	}
	text, err := textfile.Decode(args[0], data)
	return ops.Document{Name: args[0], YAML: text}, err
}

func printDocument(p *page, d ops.QoSDocument) {
	for line := range strings.Lines(d.YAML) {
		p.linef("%s", strings.TrimSuffix(line, "\n"))
	}
}
