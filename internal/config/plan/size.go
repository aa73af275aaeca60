package plan

import (
	"fmt"

	"github.com/softib/softib/internal/config/textfile"
)

// A Size is a number of bytes.
type Size int64

const sizePrefixes = "KMGTP"

// UnmarshalText reads a size such as 4096, 64MiB or 1.5G. Units such as MB are powers of 1,000,
// and all others of 1,024.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := textfile.ParseSize(string(text))
	if err == nil {
		*s = Size(n)
	}
	return err
}

// String returns the size in the largest binary unit that divides it.
func (s Size) String() string {
	unit := "B"
	for i := 0; i < len(sizePrefixes) && s != 0 && s%1024 == 0; i++ {
		s, unit = s/1024, sizePrefixes[i:i+1]+"iB"
	}
	return fmt.Sprintf("%d%s", int64(s), unit)
}

// MarshalText implements [encoding.TextMarshaler].
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
