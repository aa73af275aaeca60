// Package detach puts "softib up -d" in the background. The starter runs its own command line again
// in a new session. That child reports on the starter's standard files until it is ready, and then
// writes only to the log in the fabric's directory. The package imports only daemon/control.
package detach
