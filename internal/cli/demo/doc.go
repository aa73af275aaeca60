// Package demo has the workloads that "softib demo" runs from node1 to node3 of the default fabric:
// stock programs if they can run, and otherwise the same in Go. It imports cli/job, verbs and daemon/service.
package demo
