package nbd

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfARequest(t *testing.T) {
	const sector = 512
	most := limitstest.Most("One NBD read or write", "32 MiB")
	export, greeting := &Export{make(device, 2*most), int64(2 * most), sector, false}, len(serve(opening, false))
	for command, refusal := range map[uint32]string{cmdRead: fmt.Sprint("error ", errInvalid), cmdWrite: errProtocol.Error()} {
		limitstest.Boundary(t, most/sector, refusal, func(sectors int) error {
			input := slices.Concat(opening, requestFor(command, 0, uint32(sectors*sector)))
			if command == cmdWrite {
				input = append(input, make([]byte, sectors*sector)...)
			}
			var output bytes.Buffer
			err := export.Serve(struct {
				io.Reader
				io.Writer
			}{bytes.NewReader(append(input, requestFor(cmdDisconnect, 0, 0)...)), &output})
			if err == nil && be.Uint32(output.Bytes()[greeting+4:]) != 0 {
				err = fmt.Errorf("error %d", be.Uint32(output.Bytes()[greeting+4:]))
			}
			return err
		})
	}
}
