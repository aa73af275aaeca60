// Package survey joins the files of one real cluster into one view: its cables, and the states,
// counters and firmware of its ports and nodes. Two readings of a port that have times give rates.
//
// It is pure functions. Of softib it imports monitor, mad and the packages under config.
package survey
