// Package clusterfiles tests the readers of a real cluster's files, and snapshots, against what
// the stock tools write on a running fabric.
package clusterfiles
