package yamlfile

import (
	"strings"
	"unicode/utf8"

	"github.com/softib/softib/internal/config/textfile"
)

// estimate refuses a text with too many values, keys included, before the parser takes hundreds of
// bytes for each. It counts the marks that bring a value, also in quotes and comments: to tell those
// for certain takes a parser.
func (d *Document) estimate(text string) error {
	var c census
	for number, line := range textfile.Lines(text) {
		c.count(line, number)
		if c.values > MaxValues {
			return d.tooMany(number)
		}
		if c.bracketed > MaxBracketed {
			return textfile.Errorf(d.name, c.opened, "these brackets hold more than the limit of %d values: write one item on a line, without them", MaxBracketed)
		}
	}
	return nil
}

type census struct {
	values int
	// open has the brackets that are open. The first is on line opened, and holds bracketed values.
	open              []byte
	opened, bracketed int
	// paired says that the key and value to come are already counted.
	paired bool
}

func (c *census) count(line string, number int) {
	prose := 0 // brackets before this index are in quotes or a comment
	for i := 0; i < len(line) && c.bracketed <= MaxBracketed; i++ {
		b := line[i]
		switch {
		case i < prose:
		case b == '#' && (i == 0 || line[i-1] <= ' '):
			prose = len(line)
		case (b == '"' || b == '\'') && (i == 0 || strings.IndexByte(" \t[{,:", line[i-1]) >= 0):
			prose = closingQuote(line, i) + 1
		default:
			c.nest(b, number)
		}
		// Line breaks and spaces beyond ASCII end a mark too.
		alone := i+1 == len(line) || line[i+1] <= ' ' || line[i+1] >= utf8.RuneSelf
		n := c.valuesOf(b, alone)
		if c.values += n; len(c.open) > 0 {
			c.bracketed += n
		}
	}
}

func (c *census) nest(b byte, number int) {
	switch {
	case b == '[' || b == '{':
		if len(c.open) == 0 {
			c.opened, c.bracketed = number, 0
		}
		c.open = append(c.open, b)
	case (b == ']' || b == '}') && len(c.open) > 0:
		c.open = c.open[:len(c.open)-1]
	}
}

// valuesOf returns how many values a byte brings. Alone says that no text follows it at once.
func (c *census) valuesOf(b byte, alone bool) int {
	switch {
	case b == ',' || b == '[' || b == '{':
		if c.paired = len(c.open) > 0 && c.open[len(c.open)-1] == '{'; c.paired {
			return 2
		}
		return 1
	case b == '-' && alone:
		return 1
	case b != ':' && b != '?':
	case c.paired:
		c.paired = false
	case alone:
		return 2
	}
	return 0
}

// closingQuote returns where the quote at start ends, or the line's length if not in this line.
func closingQuote(line string, start int) int {
	for i := start + 1; i < len(line); i++ {
		switch {
		case line[i] == '\\' && line[start] == '"':
			i++
		case line[i] == line[start]:
			return i
		}
	}
	return len(line)
}
