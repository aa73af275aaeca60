// Package inspect answers the routes that show the running fabric as it is: its hosts, cables and
// map, a port's tables, a host's connections and memory, the route between two nodes, and the causes
// of recent drops and of waits. It keeps no state, and changes nothing but to clear the log of causes.
// It imports counters, peers and what lies below them.
package inspect
