// Package chakra reads MLCommons Chakra execution traces, as a stream. A trace is a file NAME.RANK.et
// for each rank. Each file is a series of protocol buffers with their lengths: one of metadata, and
// then one for each node of the rank's graph.
//
// Of softib, it imports workload, collective and textfile.
package chakra
