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
func FuzzLinkInfo(f *testing.F) {
	configtest.FuzzParse(f, configtest.LinkInfo, configtest.LinkInfoLines)
}
func FuzzLinkList(f *testing.F)    { configtest.FuzzParse(f, configtest.LinkList) }
func FuzzNetDump(f *testing.F)     { configtest.FuzzParse(f, configtest.PortTables) }
func FuzzDatabase(f *testing.F)    { configtest.FuzzParse(f, configtest.Database) }
func FuzzSlurm(f *testing.F)       { configtest.FuzzParse(f, configtest.SlurmConf) }
func FuzzSnapshot(f *testing.F)    { configtest.FuzzParse(f, configtest.Snapshot) }
func FuzzQueryErrors(f *testing.F) { configtest.FuzzParse(f, configtest.QueryErrors) }
func FuzzPerfquery(f *testing.F)   { configtest.FuzzParse(f, configtest.Perfquery) }
