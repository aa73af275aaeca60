//go:build !linux

package demo

import "github.com/softib/softib/internal/api"

// Stock returns none on this platform.
func Stock(*api.Client) []Workload { return nil }
