//go:build linux

package supervisor

import "github.com/softib/softib/internal/engine/finding"

// Stack reads the caller's stack. That takes some microseconds, so only a strict fabric asks for it.
func (c *Call) Stack() *finding.Stack { return &finding.Stack{PID: c.Process.pid} }
