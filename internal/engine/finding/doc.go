// Package finding declares the mistakes that a strict fabric finds in programs. Each kind has a
// stable name, and each finding says where in the program it happened.
//
// The kinds are declared in the files kinds_*.go, and docs/strict.md has a section for each.
// Any layer raises a finding by Env.Report of package link. Package linux/stack reads call
// stacks, and package daemon/findings turns findings into reports.
//
// It is part of the engine, and imports only why.
package finding
