//go:build !linux

package cli

import "github.com/softib/softib/internal/api"

func stockWorkloads(*api.Client) []workload { return nil }
