// Package routecheck copies the forwarding tables out of the running switches, on every part, and has
// package routing judge them. For a fabric that is not running, it first brings the subnets up on the
// virtual clock. It keeps no state, and imports inspect and what lies below it.
package routecheck
