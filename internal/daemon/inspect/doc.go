// Package inspect answers the routes that show the running fabric as it is: its hosts, cables and
// map, a port's tables, a host's connections and memory, the route between two nodes, and the causes
// of recent drops. It changes nothing and keeps no state. It imports counters, peers and what lies below them.
package inspect
