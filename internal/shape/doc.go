// Package shape works out how a fabric was meant to be cabled, and names what departs from that.
// It is pure functions, and imports topology, internal/config and plural.
//
// Most of a cluster is cabled as intended, so each switch and host is compared with its peers:
//
//  1. topology.Fabric.Tiers sorts the switches into tiers, and pods.go groups those of a tier
//     that share their upper switches.
//  2. strays.go, uplinks.go and rails.go list the strays, which are cables that should not be
//     where they are, and the gaps, which are cables that should be there and are not.
//  3. mend.go pairs strays with gaps, which gives the swaps and moves. What is left over is a
//     cable too many, or a missing one. absent.go finds whole switches that are missing.
//  4. cost.go says what each departure does to the routes.
//
// A switch is compared only with those that are two cables away, so the work grows with the
// number of switches times the square of their ports.
package shape
