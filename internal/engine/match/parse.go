package match

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/softib/softib/internal/engine/wire"
)

// A Filter reports whether it chooses a packet. The payload may be nil.
type Filter = func(h *wire.Header, payload []byte) bool

// A Resolver returns the test for whether a LID belongs to the named host or node.
type Resolver func(name string) (owns func(wire.LID) bool, err error)

// Parse reads a filter. The empty filter is nil, and stands for all packets.
func Parse(text string, resolve Resolver) (Filter, error) {
	var all []Filter
	for condition := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		f, err := parseCondition(condition, resolve)
		if err != nil {
			return nil, fmt.Errorf("in the filter, %q: %w", condition, err)
		}
		all = append(all, f)
	}
	if all == nil {
		return nil, nil
	}
	return func(h *wire.Header, payload []byte) bool { return !anyGives(false, all, h, payload) }, nil
}

func anyGives(result bool, filters []Filter, h *wire.Header, payload []byte) bool {
	for _, f := range filters {
		if f(h, payload) == result {
			return true
		}
	}
	return false
}

func parseCondition(condition string, resolve Resolver) (Filter, error) {
	key, values, _ := strings.Cut(condition, "=")
	key, negated := strings.CutSuffix(strings.ToLower(key), "!")
	read := keys[key]
	if read == nil || values == "" {
		return nil, fmt.Errorf("want KEY=VALUE or KEY!=VALUE, where KEY is one of %s", listed(keys))
	}
	// An adapter's name has a slash of its own.
	whole, err := read(values, resolve)
	alternatives := []Filter{whole}
	if err != nil {
		alternatives = nil
		for value := range strings.SplitSeq(values, "/") {
			f, err := read(value, resolve)
			if err != nil {
				return nil, err
			}
			alternatives = append(alternatives, f)
		}
	}
	return func(h *wire.Header, payload []byte) bool { return anyGives(true, alternatives, h, payload) != negated }, nil
}

// A reader turns one value of a key into a filter.
type reader func(value string, resolve Resolver) (Filter, error)

// A field returns a number from a packet, or absent.
type field func(h *wire.Header, payload []byte) int

const absent = -1

// number reads a value, or a range such as 4-7, of a field with so many bits.
func number(bits int, get field) reader {
	return func(value string, _ Resolver) (Filter, error) {
		first, last, isRange := strings.Cut(value, "-")
		if !isRange {
			last = first
		}
		low, lowOK := parseNumber(first, bits)
		high, highOK := parseNumber(last, bits)
		if !lowOK || !highOK || low > high {
			return nil, fmt.Errorf("want a number from 0 to %#x, or a range such as 4-7", 1<<bits-1)
		}
		return func(h *wire.Header, payload []byte) bool {
			n := get(h, payload)
			return low <= n && n <= high
		}, nil
	}
}

// parseNumber reads decimal, or hexadecimal after 0x. A leading zero does not mean octal.
func parseNumber(text string, bits int) (int, bool) {
	base := 10
	if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		text, base = digits, 16
	}
	n, err := strconv.ParseUint(text, base, bits)
	return int(n), err == nil
}

// named reads one of names, in any case, or else what the reader for numbers takes.
func named(names map[string]Filter, numbers reader) reader {
	return func(value string, resolve Resolver) (Filter, error) {
		for name, f := range names {
			if strings.EqualFold(name, value) {
				return f, nil
			}
		}
		if numbers == nil {
			return nil, fmt.Errorf("want one of %s", listed(names))
		}
		f, err := numbers(value, resolve)
		if err != nil {
			return nil, fmt.Errorf("want a number, or one of %s", listed(names))
		}
		return f, nil
	}
}

// owner reads the name of the host or node that has a LID.
func owner(lid func(*wire.Header) wire.LID) reader {
	return func(value string, resolve Resolver) (Filter, error) {
		owns, err := resolve(value)
		if err != nil {
			return nil, err
		}
		return func(h *wire.Header, _ []byte) bool { return owns(lid(h)) }, nil
	}
}

func listed[T any](m map[string]T) string { return strings.Join(slices.Sorted(maps.Keys(m)), ", ") }

// OnBytes returns f as a test of whole packets. It is for one goroutine at a time.
func OnBytes(f Filter) func(packet []byte) bool {
	if f == nil {
		return nil
	}
	var h wire.Header
	return func(packet []byte) bool {
		payload, err := h.ParsePacket(packet)
		return err == nil && f(&h, payload)
	}
}
