// Package goal reads GOAL, the text format of LogGOPSim and ATLAHS, as a stream:
//
//	num_ranks 2
//	rank 0 {
//	  l1: calc 5000
//	  l2: send 1024b to 1 tag 7
//	  l2 requires l1
//	}
//	rank 1 {
//	  recv 1024b from 0 tag 7
//	}
//
// The comments that begin a recording say where its ranks ran, and that its sends are those of verbs.
//
// Of softib, it imports workload, textfile, and record for the words of those comments.
package goal
