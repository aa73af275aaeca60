// Package agent is a node's firmware: the agents that answer for subnet,
// performance, baseboard and congestion management, and the traps that they send.
//
// It is part of the engine: every call is made inside the fabric's lock. It may
// import madport, node, switches, adapter and what they import.
package agent
