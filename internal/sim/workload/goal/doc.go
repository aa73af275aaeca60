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
// Of softib, it imports workload and textfile.
package goal
