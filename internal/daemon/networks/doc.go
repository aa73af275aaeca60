// Package networks starts the networks of isolated hosts, makes the virtual NICs that package ops
// asks for, and answers the routes for gateways. Package isolate does the work, and holds the state. This one
// imports hosts and what lies below it.
package networks
