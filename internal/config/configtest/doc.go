// Package configtest has what the tests of the packages under internal/config share. Those tests go
// through the public package topology, which it imports.
package configtest
