package dump_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/topology"
)

func TestDumpKeepsEveryFact(t *testing.T) {
	f := configtest.Parse(t, configtest.NetDump)
	configtest.Equal(t, "cables", configtest.Cables(f), configtest.DumpCables)
	configtest.Equal(t, "warnings", configtest.Warnings(f), "")
	configtest.Equal(t, "switch", f.Nodes[0], topology.Node{Kind: topology.Switch, Name: "edge", Description: "MF0;edge:MQM8700/U1", GUID: 0xa00, SystemGUID: 0xa00,
		VendorID: 0x2c9, DeviceID: 0xd2f0, Ports: 41, PortGUIDs: []topology.GUID{0xa00}, EnhancedPort0: true, LIDs: []uint16{1}})
	configtest.Equal(t, "adapter", f.Nodes[1], topology.Node{Kind: topology.Adapter, Name: "alpha/mlx5_0", Host: "alpha", Device: "mlx5_0", Description: "alpha mlx5_0",
		GUID: 0xb00, SystemGUID: 0xb03, VendorID: 0x2c9, DeviceID: 0x101b, Ports: 2, PortGUIDs: []topology.GUID{0, 0xb01, 0xb02}, LIDs: []uint16{0, 4, 6}, LMC: 1})
}

func TestPortListJoinsThePortsOfAnAdapter(t *testing.T) {
	for _, text := range []string{configtest.PortList, strings.ReplaceAll(configtest.PortList, "\n", "\r\n"), "$ ibnetdiscover -p\n" + configtest.PortList + "$ "} {
		f := configtest.Parse(t, text)
		configtest.Equal(t, "cables", configtest.Cables(f), configtest.DumpCables)
		configtest.Equal(t, "warnings", configtest.Warnings(f), "")
		configtest.Equal(t, "switch ports", f.Nodes[0].Ports, 41)
		configtest.Equal(t, "port GUIDs", f.Nodes[1].PortGUIDs, []topology.GUID{0, 0xb01, 0xb02})
	}
}

func TestIbsimNames(t *testing.T) {
	f := configtest.Parse(t, configtest.IbsimNet)
	configtest.Equal(t, "cables", configtest.Cables(f), []string{"Hca1/softib0:2 Top-of-rack:1 1xDDR", "Hca2/softib0:1 Top-of-rack:2 4xDDR"})
	configtest.Equal(t, "description", f.Nodes[0].Description, "Top of rack")
}

func edit(text, pattern, with string) string {
	return regexp.MustCompile("(?m)"+pattern).ReplaceAllString(text, with)
}

func TestOddDumpsReadLikeTheCleanOne(t *testing.T) {
	want := configtest.Parse(t, configtest.NetDump)
	for name, change := range map[string][2]string{
		"banner":          {`\A`, "=~=~ PuTTY log =~=~\nversion: 3.9\n[root@a ~]# ibnetdiscover\nibwarn: [7] mad_rpc failed\nTERM=xterm\n"},
		"prompt":          {`\z`, "[1]+  Done   sleep 1\n\rsw [ standby ] (config) # "},
		"stderr":          {`^caguid`, "src/query_smp.c:195; umad bad status 110\nDR path slid 0; dlid 0; 0,1\ncaguid"},
		"headings":        {`^vendid`, "Chassis 1 (guid 0xa00)\nHostname: x\n# Line Nodes\nNon-Chassis Nodes\nvendid"},
		"chassis":         {`^(s\w+guid=.*)$`, "$1\t\t# Chassis 1 (ISR) slot 2"},
		"CRLF":            {`\n`, "\r\n"},
		"CR":              {`\n`, "\r"},
		"no last newline": {`\n\z`, ""},
		"tabs lost":       {`\t`, ""},
		"tabs to spaces":  {`\t`, "    "},
		"no-break spaces": {`\t`, "\u00a0"},
		"curly quotes":    {`"([^"]*)"`, "“$1”"},
		"indented":        {`^`, "  "},
		"no blank lines":  {`\n\n`, "\n"},
		"double spaced":   {`\n`, "\n\n"},
		"colours":         {`^(Ca)`, "\x1b[0m--More--\x1b[K$1"},
		"short GUIDs":     {`"([SH])-0+(\w+)"\[`, `"$1-$2"[`},
		"external ports":  {`(\[\d\])`, "$1[ext 7]"},
		"labels":          {`(\[\d\])`, "$1[1/2/3]"},
		"bare labels":     {`^(\[\d\])`, "${1}1/1/1"},
		"round labels":    {`\[(\d)\]`, "[$1]($1)(sw1p$1)"},
		"old progress":    {`^caguid`, "[0][1] -> new ca {0000000000000b00} portnum 1 lid 4-4 \"alpha\"\ncaguid"},
		"no quotes":       {`(?m)^((Ca|Switch).*# )"(.*)"`, "$1$3"},
		"masks":           {`(x\w+DR\d*)$`, "$1 s=4 w=2 v=4"},
		"spaced rates":    {` (\d)x(\wDR)`, " ${1}x $2"},
		"ports reversed":  {`^(\[1\]\t.*\n)(.*\n)(.*\n)`, "$3$2$1"},
	} {
		t.Run(name, func(t *testing.T) {
			text := edit(configtest.NetDump, change[0], change[1])
			if text == configtest.NetDump {
				t.Fatal("the change does not apply")
			}
			f := configtest.Parse(t, text)
			configtest.SameFabric(t, f, want)
			configtest.Equal(t, "warnings", configtest.Warnings(f), "")
		})
	}
}

func TestNamesFromDescriptions(t *testing.T) {
	const generic = "host-0000000000000c00/softib0"
	for description, want := range map[string]string{
		" beta   mlx5_1 ":          "beta/mlx5_1",
		"beta":                     "beta/softib0",
		"beta.example.org HCA-2":   "beta.example.org/HCA-2",
		"beta HCA-1 (rack #4)":     "beta/HCA-1",
		"intel mlx5_0":             "intel/mlx5_0",
		`say "hi" # lid 9 4xNDR`:   generic,
		"":                         generic,
		" HCA-1":                   generic,
		"localhost HCA-1":          generic,
		"Mellanox Technologies":    generic,
		"../../etc mlx5_0":         generic,
		"alpha mlx5_0":             generic,
		"MT4123 ConnectX6   Maker": generic,
		"Maker Aggregation Node":   "aggregation-0000000000000c00",
	} {
		f := configtest.Parse(t, strings.ReplaceAll(configtest.NetDump, "beta HCA-1", description))
		configtest.Equal(t, "name for "+description, f.Nodes[2].Name, want)
		configtest.Equal(t, "description", f.Nodes[2].Description, description)
		configtest.Equal(t, "rate", f.Links[2].Rate, topology.Rate{Width: 1, Speed: topology.SDR})
	}
	for description, want := range map[string]string{
		"MF0;big:MCS8500/L01/U1": "big-L01-U1",
		"SwitchIB by a maker":    "switch-0000000000000a00",
		"alpha":                  "switch-0000000000000a00",
	} {
		configtest.Equal(t, description, configtest.Parse(t, strings.ReplaceAll(configtest.NetDump, "MF0;edge:MQM8700/U1", description)).Nodes[0].Name, want)
	}
}

func TestANodeNameMapNamesAdapters(t *testing.T) {
	n := configtest.Parse(t, edit(configtest.NetDump, `"beta HCA-1"$`, `"MT4123 ConnectX6 Maker"`)).Nodes[2]
	configtest.Equal(t, "name", n.Name, "beta/HCA-1")
	configtest.Equal(t, "description", n.Description, "MT4123 ConnectX6 Maker")
}

func TestLIDsBeforeAManagerAreNotKept(t *testing.T) {
	for _, lid := range []string{"lid 0", "lid 65535"} {
		for _, n := range configtest.Parse(t, edit(configtest.NetDump, `lid \d+`, lid)).Nodes {
			configtest.Equal(t, lid, n.LIDs, nil)
		}
	}
}

func TestDumpWarnings(t *testing.T) {
	for _, c := range []struct{ pattern, with, want string }{
		{`^\[3\].*\n`, "", "f:24: the cable from beta/HCA-1:1 to edge:3 is listed from this end only"},
		{`lid 8 1xSDR`, "lid 8 4xSDR", "f:25: the cable at beta/HCA-1:1 is 1xSDR here, but 4xSDR on line 11; it runs at 1xSDR"},
		{`lid 8 1xSDR`, "lid 8 4x ???", `f:11: the rate "4x???" is unknown`},
		{`^(\[3\].*\n)`, "$1$1", "f:12: the cable at edge:3 is already listed on line 11"},
		{`^caguid=0xb00`, "what is this\ncaguid=0xb00", "f:16: this line is not part of a record"},
		{`(?s)\nvendid=0x2c9\ndevid=0x101b\ncaguid=0xc00.*`, "", "f:19: the file is trimmed or cut off"},
	} {
		f := configtest.Parse(t, edit(configtest.NetDump, c.pattern, c.with))
		configtest.Equal(t, "cables", configtest.Cables(f), configtest.DumpCables)
		if !strings.Contains(configtest.Warnings(f), c.want) {
			t.Errorf("warnings = %s, want %q", configtest.Warnings(f), c.want)
		}
	}
}

func TestDumpErrors(t *testing.T) {
	for _, c := range []struct{ text, pattern, with, want string }{
		{configtest.NetDump, `^\[3\]`, "[2]", "f:11: edge:2 is cabled to beta/HCA-1:1 here, but to alpha/mlx5_0:2 on line 10"},
		{configtest.NetDump, `a00"\[3\]`, `a00"[4]`, "f:25: beta/HCA-1:1 is cabled to edge:4 here, but to edge:3 on line 11"},
		{configtest.NetDump, `^\[3\]`, "[42]", "f:11: edge has no port 42: its ports are 1 to 41 (line 8)"},
		{configtest.NetDump, `^\[1\]\(c00`, "[1](c01", "f:25: beta/HCA-1:1 has GUID 0x0000000000000c01 here, but 0x0000000000000c00 on line 11"},
		{configtest.NetDump, `^Ca\t1.*\n`, "", "f:24: this port belongs to no node"},
		{configtest.NetDump, `^Ca\t1`, "Cx\t1", "f:24: want Switch, Ca"},
		{configtest.NetDump, `\t41`, "\t300", "f:8: a node has 1 to 254 ports"},
		{configtest.NetDump, `4 4xHDR`, "4 3xHDR", `f:9: "3xHDR" is not a rate`},
		{configtest.NetDump, `caguid=0xc00`, "caguid=0xb00", "f:24: alpha/mlx5_0 and beta/HCA-1 have the same GUID"},
		{configtest.NetDump, `\z`, configtest.NetDump, `f:33: "S-0000000000000a00" already has a record on line 8`},
		{configtest.IbsimNet, `"Hca2"\n\n`, "\"Hca3\"\n\n", `f:4: "Hca3" has no record`},
		{configtest.IbsimNet, `\z`, `include "x"`, "f:10: only a fabric that is read from a file"},
		{configtest.PortList, `^SW     1  3`, "SW     1  2", "f:4: edge:2 is cabled to beta/HCA-1:1 here, but to alpha/mlx5_0:2 on line 3"},
		{configtest.PortList, `edge' \)\n\z`, "ed", "f:8: the file is cut off in this line"},
		{"Hello\n", `^`, "", "f: this is not a fabric"},
		{" \n", `^`, "", "f: the file is empty"},
	} {
		_, err := topology.Parse("f", []byte(edit(c.text, c.pattern, c.with)))
		configtest.FailsWith(t, err, c.want)
	}
}

func TestNoCutGoesUnnoticed(t *testing.T) {
	for _, text := range []string{configtest.NetDump, configtest.PortList} {
		start := strings.Index(text, "4x")
		for end := start; end < len(text)-1; end++ {
			if f, err := topology.Parse("f", []byte(text[:end])); err == nil && len(f.Warnings) == 0 {
				t.Fatalf("no message for a file cut after %q", text[end-30:end])
			}
		}
	}
}

func TestRepeatedWarningsAreCounted(t *testing.T) {
	text := "Switch 36 \"S-1\"\n"
	for port := 1; port <= 30; port++ {
		text += fmt.Sprintf("[%d] \"H-%x\"[1]\n", port, port<<8)
	}
	f := configtest.Parse(t, text)
	configtest.Equal(t, "links", len(f.Links), 30)
	configtest.Equal(t, "warnings", len(f.Warnings), 10+1)
	if !strings.Contains(configtest.Warnings(f), "(and 20 more like it)") {
		t.Error(configtest.Warnings(f))
	}
}
