package sim

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/topology"
)

// A Batch is a scenario whose runs are done by separate processes, and kept in a folder.
// A run's key is a digest of all that its result depends on, so no stale result is ever
// used, and a sweep that grows keeps those that it has.
type Batch struct {
	name, dir string
	inputs
	keys []string
}

// OpenBatch makes the folder if need be. Build identifies the simulator.
func OpenBatch(ctx context.Context, s *scenario.Scenario, o Options, dir, build string) (b *Batch, err error) {
	b = &Batch{name: s.Name, dir: dir}
	if b.inputs, err = loadInputs(ctx, s, o); err != nil {
		return nil, err
	}
	digests := map[string][]byte{}
	for name, f := range b.fabrics {
		digest := sha256.New()
		if err := f.Write(digest, topology.YAML); err != nil {
			return nil, err
		}
		digests[name] = digest.Sum(nil)
	}
	for _, v := range b.variants {
		inputs, err := json.Marshal([]any{reportVersion, build, digests[v.Fabric], v.Scenario, v.Settings})
		if err != nil {
			return nil, err
		}
		const keyBytes = 12
		digest := sha256.Sum256(inputs)
		b.keys = append(b.keys, fmt.Sprintf("%x", digest[:keyBytes]))
	}
	return b, os.MkdirAll(dir, 0o777) //nolint:gosec // the user's umask applies
}

// Len returns the number of runs.
func (b *Batch) Len() int { return len(b.keys) }

func (b *Batch) path(key string) string { return filepath.Join(b.dir, "run-"+key+".json") }

func (b *Batch) read(key string) (run Run, err error) {
	text, err := os.ReadFile(b.path(key))
	if err == nil {
		err = json.Unmarshal(text, &run)
	}
	return run, err
}

// Missing returns the keys of the runs that have no whole result.
func (b *Batch) Missing() []string { return b.StillMissing(b.keys) }

// StillMissing is Missing among some keys.
func (b *Batch) StillMissing(keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		run, err := b.read(key)
		return err == nil && run.Outcome != ""
	})
}

// Do does one run, and keeps its result.
func (b *Batch) Do(ctx context.Context, key string) error {
	i := slices.Index(b.keys, key)
	if i < 0 {
		return fmt.Errorf("the sweep has no run %s: its files, or softib itself, differ from when it was submitted", key)
	}
	var run Run
	v := b.variants[i]
	if err := simulate(ctx, v, b.fabrics[v.Fabric], nil, func(float64) {}, &run); err != nil {
		return withSettings(err, v.Settings)
	}
	text, err := json.Marshal(run)
	if err != nil {
		return err
	}
	draft := b.path(key) + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.WriteFile(draft, text, 0o666); err != nil { //nolint:gosec // the user's umask applies
		return err
	}
	return os.Rename(draft, b.path(key))
}

// Report returns what Simulate would, once no run is missing.
func (b *Batch) Report() (*Report, error) {
	runs := make([]Run, len(b.keys))
	for i, key := range b.keys {
		var err error
		if runs[i], err = b.read(key); err != nil {
			return nil, err
		}
		runs[i].settings = b.variants[i].Settings
	}
	return newReport(b.name, runs), nil
}
