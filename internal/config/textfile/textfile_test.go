package textfile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write([]byte("a\né\n")); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	for _, data := range []string{
		"a\né\n", "a\r\né\r\n", "a\r\r\né\r\r\n", "a\ré\r", "\ufeffa\n\ufeffé\n", "a\n\xe9\n", "a\né\n\x1a\x00\x00",
		"\xff\xfea\x00\n\x00\xe9\x00\n\x00", "\xfe\xff\x00a\x00\n\x00\xe9\x00\n", "a\x00\n\x00\xe9\x00\n\x00", zipped.String(),
	} {
		if got, err := Decode("f", []byte(data)); err != nil || got != "a\né\n" {
			t.Errorf("Decode(%q) = %q, %v", data, got, err)
		}
	}
	for _, data := range []string{"\x7fELF\x00\x00\x01", zipped.String()[:zipped.Len()-4]} {
		if _, err := Decode("f", []byte(data)); err == nil || !strings.HasPrefix(err.Error(), "f: ") {
			t.Errorf("Decode(%q): %v", data, err)
		}
	}
}

func TestUTF16WithNoMarkKeepsEveryCharacter(t *testing.T) {
	const want = "# 東京 Ā一 😀\n"
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		data, _ := binary.Append(nil, order, utf16.Encode([]rune(want)))
		if got, err := Decode("f", data); got != want {
			t.Errorf("%v gives %q, %v", order, got, err)
		}
	}
}

// Files are joined and edited on several machines, so one can have both encodings, far from its start.
func TestLatin1AndUTF8InOneFile(t *testing.T) {
	padding := strings.Repeat("# comment\n", 1000)
	if got, err := Decode("f", []byte(padding+"Z\xfcrich \x93東\x94 é \xe9")); err != nil || got != padding+"Zürich “東” é é" {
		t.Errorf("got %q, %v", strings.TrimPrefix(got, padding), err)
	}
}

func TestNoCharacterIsSplitWhereTheDecodersBufferEnds(t *testing.T) {
	for n := range 300 {
		want := strings.Repeat("”", n) + "東éÐ and so on"
		if got, err := Decode("f", []byte(strings.Repeat("\x94", n)+"東é\xd0 and so on")); got != want {
			t.Fatalf("after %d bytes of Latin-1: got %q, %v", n, got, err)
		}
	}
}

func TestAReplacementCharacterStaysOne(t *testing.T) {
	const want = "a\ufffdß\n"
	if got, err := Decode("f", []byte(want)); got != want {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := Decode("f", []byte(want+"\xe9")); got != want+"é" {
		t.Errorf("beside Latin-1, got %q, %v", got, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := Decode("f", data); err == nil && (!utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Errorf("Decode(%q) = %q", data, text)
		}
	})
}
