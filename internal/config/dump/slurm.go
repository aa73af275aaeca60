package dump

import (
	"errors"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A slurmReader reads Slurm's topology.conf, or the output of "scontrol show topology":
//
//	SwitchName=leaf1 Nodes=node[01-16]
//	SwitchName=spine1 Switches=leaf[1-4]
//
// The file has no ports, GUIDs or rates. So each pair gets one cable, on the next free port, and a
// host gets an adapter for each switch that names it.
type slurmReader struct {
	textfile.Report
	fabric   plan.Fabric
	switches []slurmSwitch
	byName   map[string]int
	members  int
}

type slurmSwitch struct {
	line         int
	hosts, lower []string
}

var (
	slurmKey   = lazyregexp.New(`(\w+)\s*=`)
	slurmStart = lazyregexp.New(`(?i)^(switchname|blockname|include\s|nodes\s*=|switches\s*=)`)
)

func readSlurm(s textfile.Source, text string) (*File, error) {
	r := &slurmReader{Report: textfile.Report{File: s.Name}, byName: map[string]int{}}
	var joined strings.Builder
	err := eachLine(&r.Report, text, func(number int, line string) error {
		line, _, _ = strings.Cut(line, "#")
		line, continued := strings.CutSuffix(strings.TrimSpace(line), `\`)
		if joined.WriteString(line); continued {
			return nil
		}
		defer joined.Reset()
		return r.line(number, joined.String())
	})
	if err == nil && joined.Len() > 0 {
		err = r.Errorf(0, `the file is cut off after a line that ends in \: copy it again`)
	}
	if err == nil {
		err = r.connect()
	}
	if err != nil {
		return nil, err
	}
	return &File{Fabric: &r.fabric, AllCables: make([]bool, len(r.fabric.Nodes)), Warnings: r.Finish()}, nil
}

func (r *slurmReader) line(number int, line string) (err error) {
	if !slurmStart().MatchString(line) {
		return nil
	}
	values := map[string]string{}
	for _, at := range slices.Backward(slurmKey().FindAllStringSubmatchIndex(line, -1)) {
		names := strings.FieldsFunc(line[at[1]:], func(c rune) bool { return strings.ContainsRune(", \t\"", c) })
		values[strings.ToLower(line[at[2]:at[3]])], line = strings.Join(names, ","), line[:at[0]]
	}
	name, sw := values["switchname"], slurmSwitch{line: number}
	switch first, seen := r.byName[name]; {
	case values["blockname"] != "":
		return r.Errorf(number, "this is a topology of blocks, which has no switches: softib reads those of topology/tree")
	case seen:
		return r.Errorf(number, "the switch %s is already on %s", textfile.Quote(name), r.Cite(r.switches[first].line))
	case name != "" && values["switches"] != "": // scontrol also lists the hosts below an upper switch
		sw.lower, err = hostlist.ExpandList(values["switches"])
	case name != "" && values["nodes"] != "":
		sw.hosts, err = hostlist.ExpandList(values["nodes"])
	default:
		return errors.New("want SwitchName= and then Nodes= or Switches=, as in SwitchName=leaf1 Nodes=node[01-16]")
	}
	if r.members += 1 + len(sw.hosts) + len(sw.lower); r.members > plan.MaxNodes {
		return r.Errorf(number, "%v", plan.ErrTooManyNodes)
	}
	r.byName[name], r.switches = r.fabric.AddSwitch(name, 0), append(r.switches, sw)
	return err
}

func (r *slurmReader) connect() error {
	f, adapters := &r.fabric, map[string]int{}
	nextPort := func(node int) plan.Endpoint {
		f.Nodes[node].Ports++
		return plan.Endpoint{Node: node, Port: f.Nodes[node].Ports}
	}
	var lines []int // of each node
	for _, sw := range r.switches {
		lines = append(lines, sw.line)
	}
	for i, sw := range r.switches {
		for _, host := range sw.hosts {
			f.Connect(plan.Endpoint{Node: f.AddAdapter(host, plan.DeviceName(adapters[host]), 1), Port: 1}, nextPort(i), ib.Rate{})
			adapters[host]++
			lines = append(lines, sw.line)
		}
	}
	for i, sw := range r.switches {
		for _, name := range sw.lower {
			lower, found := r.byName[name]
			if !found {
				return r.Errorf(sw.line, "no line has SwitchName=%s: correct the name, or copy the file again if it is cut off", name)
			}
			f.Connect(nextPort(lower), nextPort(i), ib.Rate{})
		}
	}
	for i, sw := range r.switches {
		if n := &f.Nodes[i]; n.Ports > plan.MaxPorts {
			return r.Errorf(sw.line, "%s would need %d ports, and a switch has at most %d: list the real switches", n.Name, n.Ports, plan.MaxPorts)
		}
	}
	return validate(&r.Report, f, func(node int) int { return lines[node] })
}
