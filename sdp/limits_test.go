package sdp_test

import (
	"testing"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/sdp"

	vt "github.com/softib/softib/internal/verbstest"
)

func TestLimitOfTheBacklog(t *testing.T) {
	f := softib.ForTest(t, softib.Options{})
	l, dev := vt.Must(sdp.Listen(vt.Must(f.Open("node3")), ":7")), vt.Must(f.Open("node1"))
	defer l.Close()
	dial := func(int) error {
		_, err := sdp.Dial(t.Context(), dev, "node3:7")
		return err
	}
	limitstest.Fill(t, limitstest.Most("SDP connections", "1,024"), "rejected", dial)
	vt.Must(l.Accept())
	limitstest.Fill(t, 1, "rejected", dial)
}
