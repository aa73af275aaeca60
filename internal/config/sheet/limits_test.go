//go:build linux

package sheet_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/sheet"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
)

const headingsAndCable = "from,to\na,b\n"

func parseError(data []byte) error {
	_, err := sheet.Parse("f", data)
	return err
}

func TestLimitOfTitleRows(t *testing.T) {
	limitstest.Boundary(t, limitstest.Most("A sheet of cables", "the first 50"), "no row of headings", func(n int) error {
		return parseError([]byte(strings.Repeat("a title\n", n-1) + headingsAndCable))
	})
}

func TestLimitOfRows(t *testing.T) {
	harness.Long(t)
	limitstest.Boundary(t, limitstest.Most("A sheet of cables", "4,000,000 rows"), "limit of 4000000 cables", func(n int) error {
		return parseError([]byte(headingsAndCable + strings.Repeat("n1,s1\n", n-1)))
	})
}

func TestLimitOfAWorkbook(t *testing.T) {
	small := workbook(t)
	limitstest.Boundary(t, limitstest.Most("A sheet of cables", "256 MiB"), "at most 256 MiB unpacked", func(n int) error {
		var padded bytes.Buffer
		w := zip.NewWriter(&padded)
		w.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) { return flate.NewWriter(to, flate.BestSpeed) })
		r, err := zip.NewReader(bytes.NewReader(small), int64(len(small)))
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range r.File {
			n, err = n-int(file.UncompressedSize64), errors.Join(err, w.Copy(file))
		}
		picture, _ := w.Create("xl/media/image1.bmp") // Close has its error too
		_, _ = picture.Write(make([]byte, n))
		if err := errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		return parseError(padded.Bytes())
	})
}
