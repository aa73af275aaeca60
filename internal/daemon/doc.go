// Package daemon starts and stops a running fabric with its services, and serves their routes on the
// control socket. instance.go starts it, and services.go lists the services, each of which has a
// package below this one. The routes that change the fabric are in package ops.
//
// "softib link down leaf1:3" goes this way:
//
//  1. cli/link.go calls the route ops.CutLinks, with a client from daemon/control.
//  2. The HTTP server in instance.go hands the request to package api, which decodes and checks it.
//     In a fabric of parts, api passes it on to the lowest part, which daemon/peers finds.
//  3. ops/links.go marks the cable as pulled in the description, and ops/follow_hardware.go pulls it.
//  4. The switch sends a trap, and the subnet manager reroutes. The route answers once it has settled.
//
// Each request has a goroutine of the HTTP server. An Instance has no lock, because only its start
// and Close change it. This package may import everything but cli and console.
package daemon
