// Package export writes a fabric for other tools: a graph for Graphviz, and topology.conf for
// Slurm. Of softib it imports ib, plan, hostlist and textfile.
package export
