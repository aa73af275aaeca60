package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/topology"
)

// The routes that return the description as a fabric file.
var (
	Save = api.View("save", "Return the running fabric as a fabric file, without its secret keys", api.Here,
		func(f *Fabric, ctx context.Context, _ api.None) (Saved, error) { return f.save(ctx, false) })
	SaveWithKeys = api.Private("save/keys", "Return the running fabric as a fabric file", api.Here,
		func(f *Fabric, ctx context.Context, _ api.None) (Saved, error) { return f.save(ctx, true) })
)

const keysLeftOut = "# This file lacks the fabric's secret keys. \"softib save\" writes them too.\n"

// A Saved is a fabric file.
type Saved struct {
	YAML string `json:"yaml"`
	// LeftOut counts the cables that the file lacks. It is 0, because pulled ones are saved too.
	LeftOut int `json:"left_out"`
	// Warnings name what the fabric has now, and a fabric file cannot say.
	Warnings []string `json:"warnings,omitempty"`
	// HasKeys says that the fabric has secret keys. Only SaveWithKeys puts them in YAML.
	HasKeys bool `json:"has_keys,omitempty"`
}

func (f *Fabric) save(ctx context.Context, withKeys bool) (saved Saved, err error) {
	d := f.Description()
	file := d.Saved()
	file.Nodes = f.withNodeDescriptions(ctx, file.Nodes)
	var text strings.Builder
	if saved.HasKeys = len(plan.SecretKeys(&file.Sections)) > 0; saved.HasKeys && !withKeys {
		plan.RemoveSecretKeys(&file.Sections)
		text.WriteString(keysLeftOut)
	}
	if len(d.Run.Faults)+len(d.Run.Mirrors) > 0 {
		saved.Warnings = append(saved.Warnings, "packet faults and port mirrors end with the fabric, and are not in the file")
	}
	err = (*topology.Fabric)(file).Write(&text, topology.YAML)
	saved.YAML = text.String()
	return saved, err
}

// A nodeDescription is a NodeDescription that a program has set, as rdma-ndd does.
type nodeDescription struct{ Node, Description string }

var descriptionsRoute = api.Internal("save/descriptions", api.Gather, func(f *Fabric, _ context.Context, _ api.None) ([]nodeDescription, error) {
	return fabric.Locked(f.Fabric, func() (list []nodeDescription, _ error) {
		for _, n := range f.Find.PhysicalNodes() {
			if n.Description != n.Info.Description {
				list = append(list, nodeDescription{n.Info.Name, strings.ToValidUTF8(n.Description, "?")})
			}
		}
		return list, nil
	})
})

// withNodeDescriptions returns a copy of some nodes, with the descriptions that programs have given them.
func (f *Fabric) withNodeDescriptions(ctx context.Context, nodes []plan.Node) []plan.Node {
	set, _ := descriptionsRoute.Call(ctx, f.API, api.None{}) // the nodes of a part that fails keep those of the file
	descriptions := map[string]string{}
	for _, r := range set {
		descriptions[r.Node] = r.Description
	}
	nodes = slices.Clone(nodes)
	for i := range nodes {
		if text, renamed := descriptions[nodes[i].Name]; renamed {
			nodes[i].Description = text
		}
	}
	return nodes
}
