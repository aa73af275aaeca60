// Package match reads the filters that choose packets for a capture or a fault.
//
// A filter is conditions, separated by commas or spaces, that must all hold. A condition
// is KEY=VALUE or KEY!=VALUE, and a value may list alternatives with "/":
//
//	op=write/read, to=node3, sl!=0
//
// It imports wire and wire/mad.
package match
