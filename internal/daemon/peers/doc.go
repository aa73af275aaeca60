// Package peers makes one process a part of a fabric that runs in several. Package parts carries
// the packets between them; this one does the rest. It joins the other parts, tells package api
// how to reach them, waits until their managers have settled, and shares what only one part knows.
//
//	join.go        joins the mesh, and waits for the other parts
//	clients.go     which part answers a route
//	settle.go      waits until no part's managers have work left
//	lids.go        shares each port's LID
//
// A fabric that is not in parts has a Peers too, with no others. One goroutine has package ops catch up
// whenever a part connects. The package imports service, control and what lies below them.
package peers
