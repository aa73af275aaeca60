// Package netqptest runs a netqp.Stack on a virtual fabric, for tests. It may import netqp and what that imports.
package netqptest
