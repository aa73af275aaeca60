// Package hosts tests what any program meets on a host: signals, limits, and the loss of the keeper.
package hosts
