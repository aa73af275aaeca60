package dump_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/topology"
)

const (
	ibsimChassis = `# One box, with a host inside.
Switch 4 "chip"
[1] "blade"[1]
@[2] "front1"
@[3] "front2" w=1

Hca 1 "blade"
[1] "chip"[1]
`
	ibsimRoom = `module="left"
include "chassis"
hcaguids+0x100
module="right"
include "chassis"
module=""

Hca 2 "login"
[1] "left@front1"
[2] "right#chip"[4]

do Link "left@front2" "right@front2"
do Start
`
)

func TestIbsimModules(t *testing.T) {
	path := configtest.Files(t, "room", ibsimRoom, "chassis", ibsimChassis)
	f, err := topology.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	configtest.Equal(t, "cables", configtest.Cables(f), []string{
		"left-blade/softib0:1 left-chip:1 4xQDR", "left-chip:3 right-chip:3 1xQDR", "login/softib0:1 left-chip:2 4xQDR",
		"login/softib0:2 right-chip:4 4xQDR", "right-blade/softib0:1 right-chip:1 4xQDR",
	})
	var identities []string
	for _, n := range f.Nodes {
		identities = append(identities, fmt.Sprintf("%s %x", n.Description, uint64(n.GUID)))
	}
	configtest.Equal(t, "nodes", identities, []string{"left#chip 200000", "left#blade 100000", "right#chip 200001", "right#blade 100100", "login 100102"})
	configtest.Equal(t, "warnings", configtest.Warnings(f), "room:10: the cable from login/softib0:2 to right-chip:4 is listed from this end only; it is kept\n"+
		"room:13: of ibsim's commands only Link is run, and not \"Start\"\n")

	t.Chdir(filepath.Dir(path))
	elsewhere, err := topology.Load(configtest.Files(t, "room", ibsimRoom))
	if err != nil {
		t.Fatal(err)
	}
	configtest.SameFabric(t, elsewhere, f)
}

func TestAnAddedNodeTakesNoGUIDOfTheDump(t *testing.T) {
	f := configtest.Parse(t, "caguid=0xb00\nHca 1 \"a\"\nHca 1 \"b\"\ncaguid=0xb02\nHca 1 \"c\"\n")
	configtest.Equal(t, "GUID", f.Nodes[1].GUID, plan.GUIDFor("b/softib0"))
}

func TestIbsimErrorsNameTheirFile(t *testing.T) {
	many := strings.Repeat("include \"chassis\"\n", 300)
	for _, c := range []struct{ room, chassis, want string }{
		{ibsimRoom, strings.Replace(ibsimChassis, "Hca 1", "Hca 0", 1), "chassis:7: a node has 1 to 254 ports"},
		{strings.Replace(ibsimRoom, "right", "left", 1), ibsimChassis, `chassis:2: "chip" already has a record on line 2 of `},
		{ibsimRoom, strings.Replace(ibsimChassis, "front2", "front1", 1), `chassis:5: the alias "left@front1" is already defined on line 4 of `},
		{strings.Replace(ibsimRoom, "front1", "back", 1), ibsimChassis, `room:9: no port has the alias "left@back"`},
		{strings.Replace(ibsimRoom, "front1", "front2", 1), ibsimChassis, "room:12: left-chip:3 is cabled to right-chip:3 here, but to login/softib0:1 on line 9 of "},
		{strings.Replace(ibsimRoom, ` "right@front2"`, "", 1), ibsimChassis, "room:12: want two ports or aliases"},
		{"\ninclude \"lost\"\n", "", "room:2: open "},
		{ibsimRoom, `include "room"`, "deep: does a file include itself?"},
		{many, strings.ReplaceAll(many, "chassis", "empty"), "limit of 50000 includes"},
		{many, "#" + strings.Repeat("x", 1<<20), "room:128: the included files are together larger than the limit of 128 MiB"},
	} {
		_, err := topology.Load(configtest.Files(t, "room", c.room, "chassis", c.chassis, "empty", ""))
		configtest.FailsWith(t, err, c.want)
	}
}

func TestRepeatedCablesCountTowardsTheLimit(t *testing.T) {
	_, err := topology.Parse("f", []byte("Switch 2 \"a\"\n"+strings.Repeat("[1]\"@b\"\n", plan.MaxFabricPorts/4+1)))
	configtest.FailsWith(t, err, "limit of 4000000 ports")
}
