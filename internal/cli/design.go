package cli

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/design"
	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/topology"
)

func init() { registerTop(topicOffline, newDesignCommand) }

// designFlags are those of every shape.
type designFlags struct {
	site            design.Site
	rate, prices    string
	fabric, picture string
	bill, cables    string
	racks           bool
}

// A designed is a fabric's layout, what --json prints of it, and the lines that open its summary.
type designed struct {
	*design.Layout
	result any
	show   func(*page)
}

// asDesigner gives cmd the flags of every shape, and has it print and write what plan returns.
func asDesigner(cmd *cobra.Command, nodeUnits int, plan func(design.Site) (designed, error)) *cobra.Command {
	var f designFlags
	flags := cmd.Flags()
	flags.StringVar(&f.rate, "rate", "4xQDR", "the `RATE` of every link")
	flags.IntVar(&f.site.NodesPerRack, "nodes-per-rack", 36, "the most hosts in a 42U rack")
	flags.IntVar(&f.site.NodeUnits, "node-units", nodeUnits, "the height of a host, in rack units")
	flags.BoolVar(&f.site.Split, "split", false, "use one 12x cable for three 4x links between two switches")
	flags.StringVar(&f.prices, "prices", "", "a YAML `FILE` of your prices")
	flags.BoolVar(&f.racks, "racks", false, "also list what is in each rack")
	flags.StringVarP(&f.fabric, "output", "o", "", "write the fabric `FILE`")
	flags.StringVar(&f.picture, "picture", "", "draw the fabric and its racks in an SVG `FILE`")
	flags.StringVar(&f.bill, "bill", "", "write the bill of materials to a CSV `FILE`")
	flags.StringVar(&f.cables, "cable-list", "", "write each cable, with its ends and length, to a CSV `FILE`")
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.readSite(); err != nil {
			return err
		}
		d, err := plan(f.site)
		if err != nil {
			return err
		}
		if piped, err := f.writeFiles(cmd, d.Layout); err != nil || piped {
			return err
		}
		return out.print(d.result, func(p *page) {
			d.show(p)
			showFigures(p, d.Layout)
			showBill(p, d.Layout)
			if f.racks {
				showRacks(p, d.Layout)
			}
		})
	}
	return cmd
}

func newDesignCommand() *cobra.Command {
	var r design.Request
	cmd := &cobra.Command{
		Use:   "design --nodes N",
		Short: "Size a fabric: switches, cables, racks and cost",
		Long: `Size one switch, or a Clos fabric of two or three levels, for a number of nodes.
The subcommands do the same for other shapes.`,
		Example: `  softib design --nodes 96 --ports 24
  softib design --nodes 1000 --ports 36 --blocking 2:1 -o cluster.yaml --picture cluster.svg`,
	}
	flags := cmd.Flags()
	flags.IntVar(&r.Nodes, "nodes", 0, "the number of hosts")
	flags.IntVar(&r.Ports, "ports", 36, "the ports of one switch chip")
	blocking := flags.String("blocking", "1", "the most hosts for each uplink of a leaf, as a `RATIO` such as 2 or 2:1")
	flags.IntVar(&r.Director, "director", 0, "use director chassis with this many `PORTS`, alone or as spines")
	return asDesigner(cmd, 1, func(site design.Site) (_ designed, err error) {
		if !flags.Changed("nodes") {
			return designed{}, usagef("give the number of hosts with --nodes")
		}
		if r.Blocking, err = design.ParseBlocking(*blocking); err != nil {
			return designed{}, usageError{err}
		}
		r.Site = site
		d, err := design.New(r)
		if err != nil {
			return designed{}, err
		}
		return designed{&d.Layout, d, func(p *page) { showDesign(p, d) }}, nil
	})
}

func (f *designFlags) readSite() (err error) {
	if f.site.Rate, err = topology.ParseRate(f.rate); err != nil {
		return usageError{err}
	}
	if f.prices == "" {
		return nil
	}
	data, err := textfile.Read(f.prices)
	if err == nil {
		f.site.Prices, err = design.ParsePrices(f.prices, data)
	}
	return err
}

// writeFiles reports whether one of them went to standard output.
func (f *designFlags) writeFiles(cmd *cobra.Command, d *design.Layout) (piped bool, err error) {
	files := []struct {
		path  string
		write func(io.Writer) error
	}{
		{f.fabric, func(w io.Writer) error { return d.Fabric().Write(w, topology.YAML) }},
		{f.picture, d.WritePicture}, {f.bill, d.WriteBill}, {f.cables, d.WriteCables},
	}
	paths := []string{f.fabric, f.picture, f.bill, f.cables}
	if err := checkOutputs([]string{f.prices}, paths...); err != nil {
		return false, err
	}
	for _, file := range files {
		if file.path == "" {
			continue
		}
		var text bytes.Buffer
		if err := file.write(&text); err != nil {
			return false, err
		}
		if err := writeOutput(cmd, file.path, text.Bytes()); err != nil {
			return false, err
		}
	}
	return slices.Contains(paths, "-"), nil
}

func showDesign(p *page, d *design.Design) {
	switches := d.Tiers()
	var cables []string
	if d.Levels > 1 {
		cables = append(cableKinds(&d.Layout), plural.Count(d.CablesPerPair, "link")+" for each leaf and spine")
	}
	if d.Cores > 0 {
		switches = append(switches, plural.Count(d.Pods, "pod"))
		cables[len(cables)-1] += " of a pod"
	}
	if d.Directors > 0 {
		switches = append(switches, plural.Count(d.Directors, "director")+" among them", plural.Count(d.Chips, "chip")+" in all")
	}
	p.row("Nodes", fmt.Sprintf("%d at %v", d.Nodes, d.Rate))
	p.row("Switches", withDetails(d.Switches, switches))
	if d.Levels > 1 {
		p.row("Blocking", fmt.Sprintf("%s (%s and %s on a leaf)", design.Ratio(d.Blocking), plural.Count(d.HostsPerLeaf, "host"), plural.Count(d.UplinksPerLeaf, "uplink")))
	}
	p.row("Cables", withDetails(d.Cables, cables))
}

func cableKinds(d *design.Layout) []string {
	return []string{fmt.Sprintf("%d to hosts", d.HostCables), fmt.Sprintf("%d between switches", d.SwitchCables)}
}

func showFigures(p *page, d *design.Layout) {
	p.row("Hops", "at most "+plural.Count(d.Hops, "switch chip"))
	p.row("Bisection", fmt.Sprintf("%.0f Gb/s each way", d.Bisection))
	p.row("Worst case", fmt.Sprintf("%.3g Gb/s for each %s", d.WorstCase, map[bool]string{false: "host", true: "adapter"}[d.Adapters > d.Nodes]))
	p.row("Racks", fmt.Sprintf("%d in %s", len(d.Racks), plural.Count(d.Racks[len(d.Racks)-1].Row, "row")))
}

func showBill(p *page, d *design.Layout) {
	p.linef("")
	if d.Unpriced == len(d.Bill) {
		p.row("QUANTITY", "PART")
		for _, item := range d.Bill {
			p.row(item.Quantity, item.Part)
		}
		return
	}
	p.row("QUANTITY", "PART", "EACH", "TOTAL")
	for _, item := range d.Bill {
		if item.Each == nil {
			p.row(item.Quantity, item.Part, "no price", "-")
		} else {
			p.row(item.Quantity, item.Part, fmt.Sprintf("%.2f", *item.Each), fmt.Sprintf("%.2f", *item.Total))
		}
	}
	label := "total"
	if d.Unpriced > 0 {
		label += ", without " + plural.Count(d.Unpriced, "unpriced part")
	}
	p.row("", label, "", strings.TrimSpace(fmt.Sprintf("%.2f %s", d.Total, d.Currency)))
}

func showRacks(p *page, d *design.Layout) {
	p.linef("")
	p.row("RACK", "ROW", "POSITION", "FROM THE BOTTOM UP")
	for _, r := range d.Racks {
		var runs []string
		stem := func(i int) string { return strings.TrimRight(r.Slots[i].Name, "0123456789") }
		for first := 0; first < len(r.Slots); {
			last := first
			for last+1 < len(r.Slots) && stem(last+1) == stem(first) {
				last++
			}
			if runs = append(runs, r.Slots[first].Name); last > first {
				runs[len(runs)-1] += " to " + r.Slots[last].Name
			}
			first = last + 1
		}
		p.row(r.Name, r.Row, r.Position, strings.Join(runs, ", "))
	}
}
