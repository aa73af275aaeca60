package hostlist

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
)

// Limits of one pattern.
const (
	maxNames  = 250_000
	maxLength = 256
)

// Expand returns the names that a pattern such as "rack[1-2]n[01-16,20]" stands for,
// with the last range counting fastest.
func Expand(pattern string) ([]string, error) {
	names := []string{""}
	for rest := pattern; rest != ""; {
		literal, after, open := strings.Cut(rest, "[")
		ranges, after, closed := strings.Cut(after, "]")
		numbers := []string{""}
		if open {
			numbers = expandRanges(ranges)
		}
		switch {
		case open != closed || numbers == nil:
			return nil, fmt.Errorf("%s has a bad range: want one such as [1-4] or [01-16,20]", textfile.Quote(pattern))
		case len(names)*len(numbers) > maxNames:
			return nil, fmt.Errorf("%s stands for more than the limit of %d names", textfile.Quote(pattern), maxNames)
		case len(names[0])+len(literal) > maxLength:
			return nil, fmt.Errorf("%s is too long for a name", textfile.Quote(pattern))
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+literal+number)
			}
		}
		names, rest = longer, after
	}
	return names, nil
}

// Split cuts a list at the commas that are not inside a range, as in "node[1,3],gpu1".
func Split(list string) (items []string) {
	start, inRange := 0, false
	for i, c := range list {
		if inRange = c == '[' || inRange && c != ']'; c == ',' && !inRange {
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}

// ExpandList is Expand for each pattern that [Split] finds.
func ExpandList(list string) (names []string, err error) {
	for _, pattern := range Split(list) {
		if pattern == "" {
			return nil, fmt.Errorf("%s has an empty name", textfile.Quote(list))
		}
		more, err := Expand(pattern)
		if err != nil {
			return nil, err
		}
		if names = append(names, more...); len(names) > maxNames {
			return nil, fmt.Errorf("%s stands for more than the limit of %d names", textfile.Quote(list), maxNames)
		}
	}
	return names, nil
}

// expandRanges returns nil if the text is bad, and stops once it is past maxNames.
func expandRanges(ranges string) []string {
	const mostDigits = 18
	var numbers []string
	for part := range strings.SplitSeq(strings.ReplaceAll(ranges, " ", ""), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err := strconv.ParseUint(from, 10, 63)
		last, err2 := strconv.ParseUint(to, 10, 63)
		if err != nil || err2 != nil || last < first || len(from) > mostDigits {
			return nil
		}
		for n := first; n <= last && len(numbers) <= maxNames; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers
}

// Compress is the reverse of expand for names in order: it joins runs of names that
// differ in their last number, in the notation of Slurm's host lists.
func Compress(names []string) string {
	var parts []string
	for len(names) > 0 {
		stem, _ := cutNumber(names[0])
		var ranges []string
		count := 0
		for count < len(names) {
			s, first := cutNumber(names[count])
			if s != stem || first == "" {
				break
			}
			last := first
			for count++; count < len(names) && names[count] == stem+successor(last); count++ {
				last = successor(last)
			}
			if last != first {
				first += "-" + last
			}
			ranges = append(ranges, first)
		}
		if count <= 1 {
			parts, names = append(parts, names[0]), names[1:]
		} else {
			parts, names = append(parts, stem+"["+strings.Join(ranges, ",")+"]"), names[count:]
		}
	}
	return strings.Join(parts, ",")
}

// cutNumber splits off the digits that end a name, if they fit a 32-bit number.
func cutNumber(name string) (stem, digits string) {
	const mostDigits = 9
	if stem = strings.TrimRight(name, "0123456789"); len(name)-len(stem) > mostDigits {
		return name, ""
	}
	return stem, name[len(stem):]
}

func successor(digits string) string {
	n, _ := strconv.Atoi(digits) // cutNumber has bounded them
	return fmt.Sprintf("%0*d", len(digits), n+1)
}
