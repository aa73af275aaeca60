package chakra

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfANode(t *testing.T) {
	most := limitstest.Most("One node of a Chakra trace", "256 MiB")
	// The length alone decides, so the node itself is left out.
	for length, want := range map[int]string{most: "the file ends in the middle", most + 1: "the limit is 256 MiB"} {
		_, err := Load(t.Context(), folder(t, protowire.AppendVarint(trace(), uint64(length))), Options{FLOPS: 1})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("a node of %d bytes gives %v, want %s", length, err, want)
		}
	}
}
