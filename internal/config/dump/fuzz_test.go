package dump_test

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
)

func FuzzNet(f *testing.F) {
	configtest.FuzzParse(f, configtest.NetDump, configtest.IbsimNet, strings.ReplaceAll(ibsimRoom, `include "chassis"`, ibsimChassis))
}
func FuzzPortList(f *testing.F) { configtest.FuzzParse(f, configtest.PortList) }
