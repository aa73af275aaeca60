// Package soak tests whole fabrics under random faults: on the virtual clock, from seeds
// that replay; on the live scheduler, from the same seeds; and live with stock programs.
//
// SOFTIB_SEEDS is the number of seeds, of which the live scheduler plays one in twenty, and
// SOFTIB_SOAK the time for stock programs. One seed
// replays with: SOFTIB_SEEDS=10000 go test ./test/soak -run 'Seeds/^1234$'
package soak
