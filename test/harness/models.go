//go:build linux

package harness

import (
	"slices"
	"testing"
)

// EachModel runs a subtest for the generic adapter, and one for a ConnectX. Each gets config with that model.
func EachModel(t *testing.T, config Config, test func(*testing.T, Config)) {
	for _, model := range []string{"generic", "connectx6"} {
		config.Model = model
		t.Run(model, func(t *testing.T) { test(t, config) })
	}
}

// UpEachModel is EachModel for a test that needs one running fabric.
func UpEachModel(t *testing.T, config Config, test func(*testing.T, *Fabric)) {
	EachModel(t, config, func(t *testing.T, config Config) { test(t, Up(t, config)) })
}

// IsConnectX reports whether the fabric's adapters use the mlx5 provider.
func (f *Fabric) IsConnectX() bool { return !slices.Contains([]string{"", "generic"}, f.config.Model) }
