// Package mad owns the byte formats of management datagrams: the headers, as
// views over bytes, and the attributes, as structs that declare their fields
// once for both reading and writing.
//
// It may import wire, and topology for link rates.
package mad
