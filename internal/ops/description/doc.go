// Package description is the one value that says what a running fabric should be.
//
// A [Description] is never changed. An operation edits a [Draft] of it, and Finish checks the draft
// and turns it into the next description. Nothing here touches a running fabric.
//
//	description.go  the value, and what is derived from it
//	draft.go        the copy that an operation edits, and its checks
//	partitions.go   editing partitions, and naming the ports in a manager's
//	prune.go        dropping the names of hosts that are gone
//	changes.go      a description as text: how it differs from the fabric file
//	file.go         keeping that text in a state folder
//
// The package imports the managers' policy, the fabric file's readers, and what lies below them.
package description
