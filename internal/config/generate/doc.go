// Package generate builds the usual topologies from a few numbers: leaf-spine, fat tree,
// rail-optimised, torus and dragonfly. Of softib it imports ib and plan.
package generate
