package textfile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxSize is the most bytes that a file may have, also once it is decompressed.
const MaxSize = 128 << 20

// A Problem is an error or a warning about a place in a file.
type Problem struct {
	File    string
	Line    int // 0 for the whole file
	Message string
}

// Error returns the problem as FILE:LINE: MESSAGE.
func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Errorf returns a [Problem].
func Errorf(file string, line int, format string, args ...any) error {
	return &Problem{file, line, fmt.Sprintf(format, args...)}
}

// Read returns the bytes of a file of at most MaxSize.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var size int64
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	return readAll(path, file, size)
}

// ReadAll returns the bytes of a stream of at most MaxSize.
func ReadAll(name string, r io.Reader) ([]byte, error) { return readAll(name, r, 0) }

func readAll(name string, r io.Reader, expected int64) ([]byte, error) {
	if expected > MaxSize {
		return nil, tooLarge(name)
	}
	b := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	if _, err := b.ReadFrom(io.LimitReader(r, MaxSize+1)); err != nil {
		if errors.As(err, new(*os.PathError)) {
			return nil, err
		}
		return nil, Errorf(name, 0, "%v", err)
	}
	if b.Len() > MaxSize {
		return nil, tooLarge(name)
	}
	return b.Bytes(), nil
}

func tooLarge(name string) error {
	return Errorf(name, 0, "the file is larger than the limit of %d MiB", MaxSize>>20)
}

// Decode returns a file's text as UTF-8 whose lines end in "\n". It undoes gzip,
// UTF-16, Latin-1, byte order marks, and the line ends of other systems.
func Decode(name string, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", tooLarge(name)
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return "", Errorf(name, 0, "%v", err)
		}
		if data, err = ReadAll(name, r); err != nil {
			return "", err
		}
	}
	text := strings.TrimRight(toUTF8(data), "\x00\x1a")
	if strings.IndexByte(text, 0) >= 0 {
		return "", Errorf(name, 0, "this is not a text file")
	}
	// A mark can also be in the middle, where two files were joined.
	return unixLines(strings.ReplaceAll(text, "\ufeff", "")), nil
}

func toUTF8(data []byte) string {
	if order := utf16Order(data); order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		return string(utf16.Decode(units))
	}
	if utf8.Valid(data) {
		return string(data)
	}
	var b strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size == 1 {
			r = rune(data[0])
		}
		b.WriteRune(r)
		data = data[size:]
	}
	return b.String()
}

// utf16Order recognises UTF-16 by its mark, or by two ASCII characters at its start.
func utf16Order(d []byte) binary.ByteOrder {
	switch {
	case len(d) < 4:
		return nil
	case d[0] == 0xff && d[1] == 0xfe, d[0] != 0 && d[1] == 0 && d[2] != 0 && d[3] == 0:
		return binary.LittleEndian
	case d[0] == 0xfe && d[1] == 0xff, d[0] == 0 && d[1] != 0 && d[2] == 0 && d[3] != 0:
		return binary.BigEndian
	}
	return nil
}

// unixLines keeps the numbers that an editor gives the lines: in a file with line
// feeds, a stray carriage return does not start one.
func unixLines(text string) string {
	if strings.Contains(strings.TrimRight(text, "\n"), "\n") {
		return strings.ReplaceAll(text, "\r", "")
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// Lines yields each line of decoded text with its number, without the space around it.
func Lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			if number++; !yield(number, strings.TrimSpace(line)) {
				return
			}
		}
	}
}

// Quote returns the start of a user's text in quotes, for a message.
func Quote(s string) string {
	const most = 60
	if len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "..."
	}
	return fmt.Sprintf("%q", s)
}
