// Package limitstest ties tests to the numbers in docs/limits.md, and tries a limit from both sides.
// It imports nothing of softib's, and only tests import it.
package limitstest
