package topology

import (
	"bufio"
	"fmt"
	"io"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/export"
	"github.com/softib/softib/internal/config/fabricfile"
	"github.com/softib/softib/internal/config/opensm"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
)

// Load reads a fabric from a file in any format that [Parse] knows. Files that it
// names are found relative to it.
func Load(path string) (*Fabric, error) { return public(fabricfile.Load(path)) }

// Parse reads softib's YAML, a snapshot, the output of ibnetdiscover or iblinkinfo, a .lst, .db_csv
// or .net_dump file, Slurm's topology.conf, or an ibsim net file,
// and tells them apart by content. The fabric is valid. An error
// starts with name and the line. Parse opens no file, so data cannot refer to any.
func Parse(name string, data []byte) (*Fabric, error) { return public(fabricfile.Parse(name, data)) }

// A Warning tells of something that was read, but perhaps not as its author meant. It has a File,
// a Line and a Message.
type Warning = textfile.Warning

// OpenSMFiles are the paths of a site's OpenSM files: Conf, Partitions, QoSPolicy and NodeNameMap.
// Any may be empty. Those that Conf names are read too, unless another is given here.
type OpenSMFiles = opensm.Files

// ReadOpenSM sets the fabric's sections and node names from OpenSM's files. Whatever
// it does not act on is named in f.Warnings. The fabric must be valid, or have no
// nodes. After an error it is unchanged.
func (f *Fabric) ReadOpenSM(files OpenSMFiles) error { return opensm.Read(f.plan(), files) }

// A Format is a way to write a fabric.
type Format string

// The formats. Only YAML holds all of a fabric.
const (
	YAML          Format = "yaml"
	Ibnetdiscover Format = "ibnetdiscover" // which ibsim also reads
	Dot           Format = "dot"           // a graph for Graphviz
	Slurm         Format = "slurm"         // topology.conf for topology/tree
)

// Write writes a valid fabric in a format.
func (f *Fabric) Write(w io.Writer, format Format) error {
	write := map[Format]func(*plan.Fabric, *bufio.Writer){
		YAML: fabricfile.Write, Ibnetdiscover: dump.Write, Dot: export.Dot, Slurm: export.Slurm,
	}[format]
	if write == nil {
		return fmt.Errorf("%q is not a format: want yaml, ibnetdiscover, dot or slurm", format)
	}
	out := bufio.NewWriter(w)
	write(f.plan(), out)
	return out.Flush()
}
