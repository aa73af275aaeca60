// Package madtest builds a small subnet, on a virtual clock and with no manager,
// for the tests of the MAD layer and of what uses it.
package madtest
