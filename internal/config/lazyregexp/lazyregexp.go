package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that returns the compiled expression. That panics if the expression is not valid.
func New(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
