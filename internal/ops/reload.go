package ops

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/internal/ops/description"
)

// ReloadPolicy says in words what has changed. It is private, because its request holds the fabric's keys.
var ReloadPolicy = api.Private("managers/reload", "Give the managers the policy of a fabric file that has been edited", api.AtLeader,
	func(f *Fabric, ctx context.Context, op Reload) ([]string, error) {
		before := f.Description()
		if err := f.Apply(ctx, op); err != nil {
			return nil, err
		}
		return policyChanges(before, f.Description()), nil
	})

// A Reload replaces the partitions, QoS, routing and subnet settings. Tenants and drains stay.
// It refuses a change to the settings that a manager reads only when it starts, such as the LMC.
type Reload struct {
	// YAML is a policyFile.
	YAML string `json:"yaml" trim:"no"`
}

type policyFile struct {
	plan.Policy
	Overrides []plan.Override `yaml:"subnets"`
}

// ReloadOf returns the operation that gives a running fabric the policy of a file.
func ReloadOf(f *plan.Fabric) Reload {
	common := plan.Policy{Settings: f.Settings, Routing: f.Routing, Keys: f.Keys, Partitions: f.Partitions, QoS: f.QoS}
	text := strings.TrimSpace(string(yamlfile.Encode(&policyFile{common, f.Overrides})))
	return Reload{cmp.Or(text, "{}")} // a file may leave the whole policy at its defaults
}

func (op Reload) edit(d *draft) error {
	var file policyFile
	doc, err := yamlfile.Parse("the policy", op.YAML)
	if err == nil {
		err = doc.Decode(&file)
	}
	if err = cmp.Or(err, d.checkMasters()); err != nil {
		return err
	}
	before := d.Policies()
	d.Tenants = plan.KeyedTenants(&d.Sections) // else those with no key of their own might get another
	if !slices.EqualFunc(d.Overrides, file.Overrides, func(a, b plan.Override) bool { return a.At == b.At }) {
		return needsRestart("the list of subnets")
	}
	d.Settings, d.Routing, d.Keys, d.Partitions, d.QoS, d.Overrides = file.Settings, file.Routing, file.Keys, file.Partitions, file.QoS, file.Overrides
	for i, now := range d.Policies() {
		switch was := before[i]; {
		case now.LMC != was.LMC:
			return needsRestart("the LMC")
		case now.Prefix != was.Prefix:
			return needsRestart("the subnet prefix")
		case now.Keys != was.Keys:
			return needsRestart("a key")
		case now.Routing.File != was.Routing.File:
			return needsRestart("the file of routes")
		}
	}
	return nil
}

func needsRestart(what string) error {
	return fmt.Errorf("%s has changed, and a manager reads that only when it starts; nothing was reloaded: undo that change, or start the fabric again", what)
}

func policyChanges(before, after *description.Description) []string {
	changes, old := []string{}, before.Policies()
	add := func(changed bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); changed && !slices.Contains(changes, text) {
			changes = append(changes, text)
		}
	}
	find := func(list []plan.Partition, p plan.Partition) int {
		return slices.IndexFunc(list, func(other plan.Partition) bool { return other.PKey == p.PKey })
	}
	for i, now := range after.Policies() {
		was := old[i]
		for _, p := range was.Partitions {
			add(find(now.Partitions, p) < 0, "partition %v %s is gone", p.PKey, p.Name)
		}
		for _, p := range now.Partitions {
			k := find(was.Partitions, p)
			add(k < 0, "partition %v %s is new", p.PKey, p.Name)
			add(k >= 0 && !reflect.DeepEqual(p, was.Partitions[k]), "partition %v %s has changed", p.PKey, p.Name)
		}
		add(!reflect.DeepEqual(now.QoS, was.QoS), "the QoS has changed")
		add(!reflect.DeepEqual(now.Routing, was.Routing), "the routing has changed")
		add(!reflect.DeepEqual(now.Settings, was.Settings), "the subnet's settings have changed")
	}
	return changes
}
