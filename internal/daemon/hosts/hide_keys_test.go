package hosts

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/plan"
)

func TestKeysInACommandLineAreHidden(t *testing.T) {
	keys := []plan.Hex{5, 0xfeedface}
	for line, want := range map[string]string{
		"smpquery|-y|0x77|portinfo|1":                 "smpquery|-y|(hidden)|portinfo|1",
		"opensm|--smkey=12|-k|0xFEEDFACE":             "opensm|--smkey=(hidden)|-k|(hidden)",
		"ibportstate|4|1|mkey|99":                     "ibportstate|4|1|mkey|(hidden)",
		"sh|-c|perfquery --m_key 7; a 0x5 4277009102": "sh|-c|perfquery --m_key (hidden); a (hidden) (hidden)",
		"sleep|5":                     "sleep|5",
		"ib_write_bw|--pkey|1||node5": "ib_write_bw|--pkey|1||node5",
	} {
		if got := strings.Join(hideKeys(strings.Split(line, "|"), keys), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
