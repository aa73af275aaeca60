//go:build linux

package rxe

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/fabric"
)

func TestThePatternOfAStreak(t *testing.T) {
	// In a script, p is a post and P a long one. a is an arrival, and r reads all that has arrived.
	for script, want := range map[string]fabric.Pattern{
		"p":         fabric.Stream,
		"P":         fabric.Stream,
		"par":       fabric.Lone,
		"ppar":      fabric.Lone,
		"ppppar":    fabric.Bursts,
		"papapapar": fabric.Bursts,
		"pPar":      fabric.Bursts,
		"Par":       fabric.Stream,
	} {
		var s streak
		var arrivals, read uint32
		for _, step := range strings.Repeat(script, shortestStreak) {
			switch step {
			case 'a':
				arrivals++
			case 'r':
				read = arrivals
			default:
				s.count(step == 'P', arrivals, func() bool { return read != arrivals })
			}
		}
		if got := s.pattern(); got != want {
			t.Errorf("the pattern of %q is %d, want %d", script, got, want)
		}
	}
}
