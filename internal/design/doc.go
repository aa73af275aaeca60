// Package design sizes a Clos fabric for a number of hosts, places it in racks, and
// lists what to buy.
//
// [New] goes in four steps: solve chooses the shape, build makes its switches and
// cables, place gives each a rack and a length, and bill counts the parts. Of softib
// the package imports only topology, its generators and the helpers that read files.
package design
