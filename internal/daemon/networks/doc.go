// Package networks starts the networks of isolated hosts, and answers the routes for their virtual
// Ethernet adapters and gateways. Package isolate does the work, and holds the state. This one
// imports hosts and what lies below it.
package networks
