//go:build !linux

package job

import (
	"context"
	"errors"

	"github.com/softib/softib/internal/daemon/programs"
)

var errNeedsLinux = errors.New("running programs on a fabric needs Linux; here, Go programs can use the softib and verbs packages")

// Run fails on this platform.
func (g *Group) Run(context.Context, string) *Failure {
	return &Failure{Job: &g.Jobs[0], Err: errNeedsLinux}
}

// Run fails on this platform.
func (*Job) Run(context.Context, string) (programs.Exit, error) {
	return programs.Exit{}, errNeedsLinux
}
