// Package captures records the packets at chosen ports and streams them to a client, merged from
// all the parts that have those ports. Each capture runs on the goroutine of its request. The package
// imports peers, capture and what lies below them.
package captures
