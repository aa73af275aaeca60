//go:build !linux

package job

import (
	"context"
	"errors"

	"github.com/softib/softib/internal/daemon/programs"
)

// Run fails on this platform.
func (*Job) Run(context.Context, string) (programs.Exit, error) {
	return programs.Exit{}, errors.New("running programs on a fabric needs Linux; here, Go programs can use the softib and verbs packages")
}
