package fabricfile

import (
	"strings"

	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/yamlfile"
)

// A Draft is a fabric whose adapters do not yet have the device names of their models.
type Draft struct {
	Fabric *plan.Fabric
	// named has the adapters whose device a file names.
	named map[int]bool
}

func draftOfDump(file *dump.File) Draft {
	f := file.Fabric
	d := Draft{f, map[int]bool{}}
	if f == nil || file.Format == dump.SlurmTopology {
		return d
	}
	for i := range f.Nodes {
		if n := &f.Nodes[i]; strings.HasPrefix(n.Device, plan.DevicePrefix) && strings.Contains(n.Description, n.Device) {
			d.named[i] = true
		}
	}
	return d
}

// SetModel gives the adapters of all hosts one model.
func (d Draft) SetModel(m plan.Model) {
	for i := range d.Fabric.Nodes {
		if n := &d.Fabric.Nodes[i]; n.Host != "" {
			plan.SetModel(n, m)
		}
	}
}

// Finish calls each ConnectX mlx5_N, as Linux would, unless the file has a name for its device.
// A section that refers to softib0 also counts as that.
func (d Draft) Finish() *plan.Fabric {
	f, sections, taken := d.Fabric, "", map[string]bool{}
	for i := range f.Nodes {
		n := &f.Nodes[i]
		name := plan.DriverName(n.Model, n.Device)
		if name == n.Device || d.named[i] {
			continue
		}
		if len(taken) == 0 {
			sections = string(yamlfile.Encode(f.Sections))
			for i := range f.Nodes {
				taken[f.Nodes[i].Name] = true
			}
		}
		if !taken[n.Host+"/"+name] && !strings.Contains(sections, n.Device) {
			plan.RenameDevice(n, name)
		}
	}
	return f
}
