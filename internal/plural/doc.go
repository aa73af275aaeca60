// Package plural puts a number before its noun, for messages. It imports nothing of softib.
package plural
