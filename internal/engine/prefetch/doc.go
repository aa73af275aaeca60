// Package prefetch brings memory into a core's cache before it is needed. Nothing in it
// can change a result. It imports nothing of softib.
package prefetch
