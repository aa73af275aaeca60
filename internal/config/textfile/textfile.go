package textfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unmarkedEncoding(data)), data)
	text := strings.TrimRight(withLatin1(decoded), "\x00\x1a")
	if err != nil || strings.Contains(text, "\x00") {
		return "", Errorf(name, 0, "this is not a text file")
	}
	// A mark can also be in the middle, where two files were joined.
	return unixLines(strings.ReplaceAll(text, "\ufeff", "")), nil
}

// unmarkedEncoding returns the decoder for a file with no byte order mark. As in YAML, a zero in
// its first two bytes means UTF-16. Otherwise the bytes stay as they are.
func unmarkedEncoding(data []byte) transform.Transformer {
	switch bytes.IndexByte(data[:min(2, len(data))], 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}

// withLatin1 reads each byte that is not valid UTF-8 as Windows' superset of Latin-1.
func withLatin1(data []byte) string {
	text := string(data)
	if utf8.Valid(data) {
		return text
	}
	var valid strings.Builder
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			r = charmap.Windows1252.DecodeByte(text[i])
		}
		valid.WriteRune(r)
	}
	return valid.String()
}

// unixLines converts line ends. A carriage return alone ends a line only in a file that has no
// line feeds between its lines, so that line numbers agree with an editor's.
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
