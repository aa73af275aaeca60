// Package savefile writes a result to a file whole or not at all. It imports only the standard library.
package savefile
