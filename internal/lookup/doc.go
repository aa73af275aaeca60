// Package lookup turns the names that users type into the nodes, ports, cables and hosts of a
// running fabric, and says which part of the fabric has each. It knows the hosts and guests that
// were added after the start, which the fabric file's index does not.
//
// Methods need the fabric's lock unless they say otherwise. The package imports parts, the engine
// and what lies below them.
package lookup
