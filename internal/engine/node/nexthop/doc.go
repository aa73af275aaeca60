// Package nexthop sends packets by their GID: it asks the port's subnet administrator
// which LID leads there, and remembers the answer. Routers use it for each packet, and
// adapters for a program that names another subnet's GID without naming a router.
//
// It is part of the engine, and imports madport, node and what they import.
package nexthop
