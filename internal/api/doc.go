// Package api declares the routes of softib's control protocol, which is HTTP with JSON bodies.
//
// A route is declared once, beside the code that answers it:
//
//	var ListLinks = api.View("links", "List some cables, or all", api.Gather, (*Fabric).ownLinks)
//
// That line gives its name, its summary, its [Reach], its [Span] over the parts of a fabric, and
// through the handler its request and response types. The client's call, the server's mux, the
// OpenAPI document and the console's TypeScript types all follow from it.
//
//	route.go    declares routes, and calls them
//	stream.go   routes whose response is not one JSON value
//	span.go     which parts of a fabric answer a route
//	server.go   finds the service that a route's handler belongs to, and serves HTTP
//	client.go   sends requests
//	decode.go   turns JSON into a request, or says plainly what is wrong with it
//	field.go    the range of each field, and the trimming of names
//	parse.go    the same checks for the text of a command-line flag
//	failure.go  errors, as they cross the connection
//
// The package imports only the standard library. It starts no goroutine that outlives a call.
package api
