package textfile

import (
	"fmt"
	"strconv"
	"strings"
)

// A Cursor is the unread part of a line. Each method skips blanks first, and consumes
// nothing else if it fails. Dumps have too many lines for regular expressions.
type Cursor string

// SkipBlanks consumes spaces and tabs.
func (c *Cursor) SkipBlanks() {
	for len(*c) > 0 && ((*c)[0] == ' ' || (*c)[0] == '\t') {
		*c = (*c)[1:]
	}
}

// Take consumes a prefix, and reports whether it was there.
func (c *Cursor) Take(prefix string) bool {
	c.SkipBlanks()
	rest, ok := strings.CutPrefix(string(*c), prefix)
	*c = Cursor(rest)
	return ok
}

// Number consumes a decimal number.
func (c *Cursor) Number() (int, bool) {
	c.SkipBlanks()
	digits := CountDigits(string(*c))
	n, err := strconv.ParseUint(string((*c)[:digits]), 10, 31)
	if err != nil {
		return 0, false
	}
	*c = (*c)[digits:]
	return int(n), true
}

// After returns the number that follows a word, as in "lid 4".
func (c *Cursor) After(word string) (int, bool) {
	if !c.Take(word) {
		return 0, false
	}
	return c.Number()
}

// Word consumes all up to the next blank.
func (c *Cursor) Word() string {
	c.SkipBlanks()
	end := 0
	for end < len(*c) && (*c)[end] != ' ' && (*c)[end] != '\t' {
		end++
	}
	word := string((*c)[:end])
	*c = (*c)[end:]
	return word
}

// Between returns the text from an opening character to the next closing one.
func (c *Cursor) Between(open, closing byte) (string, bool) {
	if c.SkipBlanks(); len(*c) == 0 || (*c)[0] != open {
		return "", false
	}
	end := strings.IndexByte(string((*c)[1:]), closing)
	if end < 0 {
		return "", false
	}
	inside := string((*c)[1 : 1+end])
	*c = (*c)[end+2:]
	return inside, true
}

// AroundQuotes splits text at its first and last quote. A description may contain more.
func AroundQuotes(s string, quote byte) (before Cursor, inside string, after Cursor, ok bool) {
	first, last := strings.IndexByte(s, quote), strings.LastIndexByte(s, quote)
	if first == last {
		return Cursor(s), "", "", false
	}
	return Cursor(s[:first]), s[first+1 : last], Cursor(s[last+1:]), true
}

// CountDigits returns the length of the run of digits that starts s.
func CountDigits(s string) int {
	n := 0
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}

// ParseNumber reads a decimal number, or a hexadecimal one after 0x.
func ParseNumber(s string, most uint64) (uint64, error) {
	digits, base := strings.TrimSpace(s), 10
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil || n > most {
		return 0, fmt.Errorf("want a number from 0 to %d, not %q", most, strings.TrimSpace(s))
	}
	return n, nil
}
