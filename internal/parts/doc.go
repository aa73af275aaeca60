// Package parts runs one fabric in several processes, on one machine or many.
//
// Every part builds the whole topology, and turns off the nodes that Split gives to
// others. Where a cable leads to another part, the far port stays on as a stand-in: what
// it receives is sent to the real port, and it sends what the real port has sent.
//
//	split.go      which part has each node
//	mesh.go       listens, dials, and keeps one trunk to each other part
//	handshake.go  TLS 1.3, the shared secret, and the check that both run the same fabric
//	secret.go     the file that holds the secret
//	address.go    where a part listens
//	trunk.go      one connection's frames, batching and heartbeat
//	stand_in.go   one cut cable: its state, its packets and its credits
//	transit.go    receipts and pings, which tell timeouts what is still on its way
//	socket.go     batches the system calls under TLS
//	train.go      packets from the wire, checked and joined into a train again
//
// A mesh has one goroutine that accepts, and one that dials each lower part. Each trunk has a
// reader and a writer. The fabric's lock guards the stand-ins and each peer's trunk. trunk.mu
// guards only the queue of frames, and may be taken while the fabric's lock is held.
//
// It imports fabric and what lies below it.
package parts
