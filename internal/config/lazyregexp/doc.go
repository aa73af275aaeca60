// Package lazyregexp compiles a regular expression when it is first used. The readers of files have
// dozens, and most commands use none of them. It imports nothing of ours.
package lazyregexp
