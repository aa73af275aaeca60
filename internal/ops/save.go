package ops

import (
	"context"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/topology"
)

// The routes that return the description as a fabric file.
var (
	Save = api.View("save", "Return the running fabric as a fabric file, without its secret keys", api.Here,
		func(f *Fabric, _ context.Context, _ api.None) (Saved, error) { return f.save(false) })
	SaveWithKeys = api.Private("save/keys", "Return the running fabric as a fabric file", api.Here,
		func(f *Fabric, _ context.Context, _ api.None) (Saved, error) { return f.save(true) })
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

func (f *Fabric) save(withKeys bool) (saved Saved, err error) {
	d := f.Description()
	file := d.Saved()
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
