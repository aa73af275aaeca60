// Package adapter is the channel adapter: its resources and its transport layer.
//
// Work queues belong to the user, who gives them as interfaces. A request goes this way:
//
//	QP.Doorbell   queues the QP at its port and virtual lane    scheduler.go
//	load          takes a request from the queue and checks it  request.go
//	emit          makes the next train and fetches its payload  requester.go
//	  ... the fabric ...
//	take          checks sequence and keys, places the payload  responder.go, datagram.go
//	reply         sends ACKs, NAKs and read data, in order      reply.go
//	  ... the fabric ...
//	acknowledge   retires requests, or has them sent again      acknowledge.go, retry.go
//
// Packets that adaptive routing has put out of order wait for their turn in reorder.go.
// RD (eec.go) and XRC (xrc.go) are built on the requester and the responder of RC.
// chaos.go bends timing and order as far as the architecture allows.
//
// Whatever depends on a copy (a packet, a completion, an ACK, an event) is a job that
// queues behind it on the adapter's DMA channel. So nothing is seen before its data.
//
// It is part of the engine: every call is made, and every callback runs, with the
// fabric locked. The queues' methods must not call back into the adapter; OnEvent,
// OnNotify and the functions given to Subscribe and AfterCopies may. Enumerations have
// the values of their namesakes in libibverbs. It imports node and what node imports.
package adapter
