package goal

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/scanner"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/softib/softib/internal/config/textfile"
)

// A lexer splits a schedule into words and marks. After an error it acts as if the file had ended.
type lexer struct {
	file    string
	scanner scanner.Scanner
	// word is the next one, or empty at the end. Previous is the line of the one before.
	word           string
	line, previous int
	err            error
	// header has the comments before the first word.
	header []comment
}

func newLexer(file string, in io.Reader) *lexer {
	l := &lexer{file: file}
	s := l.scanner.Init(&lineEnds{Reader: transform.NewReader(in, encoding.BOMOverride(encoding.UTF8.NewDecoder()))})
	s.Mode = scanner.ScanIdents | scanner.ScanComments
	s.IsIdentRune = func(r rune, _ int) bool {
		return r == '_' || r == '-' || r == '.' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	s.Error = func(s *scanner.Scanner, problem string) {
		if strings.Contains(problem, "NUL") {
			problem = "this is not a text file: give the GOAL schedule that it was made from, or the folder of a Chakra trace"
		}
		l.failAt(s.Pos().Line, "%s", problem)
	}
	l.next()
	return l
}

// lineEnds makes one LF of each CR and each CR LF, since the scanner knows no other end of a line.
type lineEnds struct {
	io.Reader
	afterCR bool
}

func (r *lineEnds) Read(b []byte) (int, error) {
	n, err := r.Reader.Read(b)
	for i, c := range b[:n] {
		if c == '\r' {
			b[i] = '\n'
		} else if c == '\n' && r.afterCR {
			b[i] = ' '
		}
		r.afterCR = c == '\r'
	}
	return n, err
}

func (l *lexer) next() {
	l.word, l.previous = "", l.line
	for l.err == nil {
		switch r := l.scanner.Scan(); {
		case r == scanner.EOF || l.err != nil:
			return
		case r == scanner.Comment:
			if l.line == 0 && len(l.header) <= maxHeader {
				l.header = append(l.header, comment{strings.TrimSpace(l.scanner.TokenText()), l.scanner.Line})
			}
		case r == '#':
			for r != '\n' && r != scanner.EOF {
				r = l.scanner.Next()
			}
		case !unicode.IsSpace(r) && r != '\ufeff':
			l.word, l.line = l.scanner.TokenText(), l.scanner.Line
			return
		}
	}
}

func (l *lexer) failAt(line int, format string, args ...any) {
	if l.word = ""; l.err == nil {
		l.err = textfile.Errorf(l.file, line, format, args...)
	}
}

func (l *lexer) failf(format string, args ...any) { l.failAt(l.line, format, args...) }

// unexpected fails at the next word. If that is on a later line, it is the line before that lacks something.
func (l *lexer) unexpected(want string) {
	if l.word == "" || l.line > l.previous && want != `"rank"` {
		l.failAt(l.previous, "want %s at the end of the line", want)
	}
	l.failf("want %s and not %s", want, textfile.Quote(l.word))
}

func (l *lexer) take(word string) bool {
	if l.word != word {
		return false
	}
	l.next()
	return true
}

func (l *lexer) expect(word string) {
	if !l.take(word) {
		l.unexpected(strconv.Quote(word))
	}
}

func (l *lexer) name() string {
	word := l.word
	if word == "" {
		l.unexpected("a label")
	} else if !l.scanner.IsIdentRune([]rune(word)[0], 0) {
		l.failf("want a label or an operation, and not %s", textfile.Quote(word))
	}
	l.next()
	return word
}

func isNumber(word string) bool { return word != "" && textfile.CountDigits(word) == len(word) }

func (l *lexer) number(what string, least, most int64) int64 {
	n, err := strconv.ParseInt(l.word, 10, 64)
	switch {
	case !isNumber(strings.TrimPrefix(l.word, "-")):
		l.unexpected(what)
	case err != nil || n < least || n > most:
		l.unexpected(fmt.Sprintf("%s from %d to %d", what, least, most))
	}
	l.next()
	return n
}
