package ib

import (
	"fmt"
	"strconv"
	"strings"
)

// A GUID is the 64-bit identity of a node, a port or a chassis.
type GUID uint64

// String returns the GUID as the InfiniBand tools print it.
func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// ParseGUID reads a GUID in hexadecimal, with or without 0x, leading zeros or the
// colons that ibv_devinfo prints.
func ParseGUID(s string) (GUID, error) {
	digits := strings.TrimPrefix(strings.ToLower(s), "0x")
	if len(digits) == len("0000:0000:0000:0000") {
		digits = strings.ReplaceAll(digits, ":", "")
	}
	v, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a GUID: want up to 16 hexadecimal digits, such as 0x0002c9030004e938", s)
	}
	return GUID(v), nil
}

// MarshalText implements [encoding.TextMarshaler].
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (g *GUID) UnmarshalText(text []byte) (err error) {
	*g, err = ParseGUID(string(text))
	return err
}
