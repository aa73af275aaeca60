package workload

import (
	"bufio"
	"compress/gzip"
	"os"

	"github.com/softib/softib/internal/config/textfile"
)

// ReadFile gives a reader the stream of a file, which it decompresses if gzip made it.
func ReadFile(path string, read func(*bufio.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	if magic, _ := in.Peek(3); string(magic) == "\x1f\x8b\x08" {
		plain, err := gzip.NewReader(in)
		if err != nil {
			return textfile.Errorf(path, 0, "%v", err)
		}
		in = bufio.NewReader(plain)
	}
	return read(in)
}
