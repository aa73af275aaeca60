// Package textfile reads text files as people save them, and points at their lines.
// It imports nothing else of softib.
package textfile
