// Package bench measures softib beside its peers. "make bench" runs every
// benchmark, and "make bench ONLY=Selene" those whose names match.
//
// Each benchmark has a file. It takes its samples in interleaved rounds and
// reports medians, so that a change in the machine's load falls on both sides alike.
// SOFTIB_ROUNDS replaces the usual five rounds. Some benchmarks compare with an earlier
// softib, and are skipped unless SOFTIB_RELEASE is the path of its binary.
package bench
