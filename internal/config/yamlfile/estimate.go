package yamlfile

import (
	"strings"
	"unicode/utf8"

	"github.com/softib/softib/internal/config/textfile"
)

// estimate refuses a text that has too many values, keys included, before the parser sees it.
//
// The YAML library limits only depth and aliases, and a limit on bytes is not enough: 2 MiB of
// "[1,1,1..." makes it take 1.1 GiB, whereas real files of many times that size must load.
//
// The count is an upper bound. It includes punctuation in quotes and comments, which only a
// parser could tell apart for certain.
func (d *Document) estimate(text string) error {
	var c valueCounter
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

// A valueCounter counts the punctuation that introduces a value.
type valueCounter struct {
	values int
	// open has the brackets that are open. The first is on line opened, and holds bracketed values.
	open              []byte
	opened, bracketed int
	// paired says that the key and value to come are already counted.
	paired bool
}

func (c *valueCounter) count(line string, number int) {
	textEnd := 0 // brackets before this index are in quotes or a comment
	for i := 0; i < len(line) && c.bracketed <= MaxBracketed; i++ {
		b := line[i]
		switch {
		case i < textEnd:
		case b == '#' && (i == 0 || line[i-1] <= ' '):
			textEnd = len(line)
		case (b == '"' || b == '\'') && (i == 0 || strings.IndexByte(" \t[{,:", line[i-1]) >= 0):
			textEnd = closingQuote(line, i) + 1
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

func (c *valueCounter) nest(b byte, number int) {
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

// valuesOf returns how many values a byte introduces. Alone says that a space or the line's end follows it.
func (c *valueCounter) valuesOf(b byte, alone bool) int {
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
