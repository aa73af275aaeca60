package dump_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/topology"
)

var cableFormats = map[string]string{
	"iblinkinfo": configtest.LinkInfo, "iblinkinfo -l": configtest.LinkInfoLines, "lst": configtest.LinkList,
	"net_dump": configtest.PortTables, "db_csv": configtest.Database, "snapshot": configtest.Snapshot,
}

// pastings are what happens to a file on its way from the cluster.
var pastings = map[string][2]string{
	"as it is":        {`\z`, ""},
	"prompts":         {`(?s)\A(.*)\z`, "Last login: 10:02\n10:02:11 root@head\n[root@head ~]# cat file\n${1}[root@head ~]# exit\n"},
	"CRLF":            {`\n`, "\r\n"},
	"no last newline": {`\n\z`, ""},
	"indented":        {`^(.)`, "    $1"},
	"double spaced":   {`\n`, "\n\n"},
	"spaces squeezed": {` +`, " "},
	"no-break spaces": {`  `, "\u00a0 "},
	"curly quotes":    {`"([^"]*)"`, "“$1”"},
	"decimal comma":   {`(\d)\.(\d)`, "$1,$2"},
	"code fence":      {`(?s)\A(.*)\z`, "```text\n$1```\n"},
	"quoted in mail":  {`^(.)`, "> $1"},
	"pager":           {`\n(.*\n)\z`, "\n--More--(90%)\x1b[K$1"},
}

func TestEachFormatHasTheSameCables(t *testing.T) {
	for format, clean := range cableFormats {
		for pasting, change := range pastings {
			t.Run(format+"/"+pasting, func(t *testing.T) {
				f := configtest.Parse(t, edit(clean, change[0], change[1]))
				configtest.Equal(t, "cables", configtest.Cables(f), configtest.DumpCables)
				configtest.Equal(t, "warnings", configtest.Warnings(f), "")
			})
		}
	}
}

func TestDatabaseFromASpreadsheet(t *testing.T) {
	text := edit(edit(configtest.Database, `,`, ";"), `^((START|END)_\w+|)$`, "$1;;;;")
	configtest.SameFabric(t, configtest.Parse(t, text), configtest.Parse(t, configtest.Database))
}

// said lists what a file says about ports.
func said(t *testing.T, text string) (lines string) {
	t.Helper()
	f, err := dump.Read(textfile.Source{Name: "f"}, text)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range f.Ports {
		if p.Counters != nil {
			lines += fmt.Sprintf("%x/%d:%d %v\n", uint64(p.GUID), p.LID, p.Number, p.Counters)
		}
	}
	for _, w := range f.Warnings {
		lines += w.String() + "\n"
	}
	return lines
}

func TestCounters(t *testing.T) {
	const queried = "a00/0:0 [{PortXmitWait 7}]\na00/0:3 [{SymbolErrorCounter 2048} {LinkDownedCounter 4}]\nb02/0:2 [{XmtDiscards 500}]\n"
	const perf = "0/7:2 [{PortSelect 2} {CounterSelect 0} {SymbolErrorCounter 0} {PortRcvErrors 31} {PortXmitData 46656} {PortRcvPkts 646}]\n"
	for pasting, change := range pastings {
		configtest.Equal(t, pasting, said(t, strings.ReplaceAll(edit(configtest.QueryErrors, change[0], change[1]), "\r", "")), queried)
		configtest.Equal(t, pasting, said(t, strings.ReplaceAll(edit(configtest.Perfquery, change[0], change[1]), "\r", "")), perf)
	}
	configtest.Equal(t, "one log", said(t, configtest.NetDump+configtest.QueryErrors+configtest.Perfquery), queried+perf)
	configtest.Equal(t, "no errors", said(t, "\n## Summary: 3 nodes checked, 0 bad nodes found\n"), "")
}

func TestRealCounters(t *testing.T) {
	text, err := textfile.ReadText(configtest.RealFile(t, "reports/perfquery-x.txt"))
	if got := said(t, text); err != nil || strings.Count(got, "\n") != 2 || !strings.Contains(got, "0/1719:2 ") || !strings.Contains(got, "{PortXmitData 36298026860928}") {
		t.Errorf("%s%v", got, err)
	}
}

func TestRealDatabaseLayout(t *testing.T) {
	text, err := textfile.ReadText(configtest.RealFile(t, "reports/ibdiagnet2-anonymised.db_csv"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = topology.Parse("f", []byte(text))
	configtest.FailsWith(t, err, "START_LINKS is missing")
	f := configtest.Parse(t, text+"\nSTART_LINKS\nNodeGuid1,PortNum1,NodeGuid2,PortNum2\n0xhost1,1,0xswitch1,1\nEND_LINKS\n")
	configtest.Equal(t, "cables", configtest.Cables(f), []string{"HOST_1/softib0:1 SWITCH_1:1 4xNDR"})
}

func TestNetDumpTurnsLabelsIntoPorts(t *testing.T) {
	const headings = "# : IB# : Sta : PhysSta : LWA : LSA : Neighbor Guid : N# : NLID : Neighbor Description\n"
	f := configtest.Parse(t, `"leaf", Mellanox, 0x10, LID 1`+"\n"+headings+`1/17/1 : 33 : ACT : LINK UP : 4x : 100 : 0x20 : 1/2/2 : 2 : "MF0;spine:MQM9700/U1"`+"\n"+
		"1/17/2:34:INI:LINK UP:4x:100::::\n"+`"MF0;spine:MQM9700/U1", Mellanox, 0x20, LID 2`+"\n"+headings+`1/2/2 : 4 : ACT : LINK UP : 4x : 100 : 0x10 : 1/17/1 : 1 : "leaf"`+"\n")
	configtest.Equal(t, "cables", configtest.Cables(f), []string{"leaf:33 spine:4 4xNDR"})
	configtest.Equal(t, "warnings", configtest.Warnings(f), "")
}

func TestLinkInfoOfOneSwitch(t *testing.T) {
	f := configtest.Parse(t, edit(configtest.LinkInfo, `^(CA:| +0x).*\n`, ""))
	configtest.Equal(t, "cables", configtest.Cables(f), configtest.DumpCables)
	if w := configtest.Warnings(f); !strings.Contains(w, "trimmed or cut off: 3 cables") {
		t.Error(w)
	}
}

func TestSlurm(t *testing.T) {
	configtest.Equal(t, "cables", configtest.Cables(configtest.Parse(t, configtest.SlurmConf)), []string{
		"gpu01/softib0:1 s1:2 4xQDR", "n1/softib0:1 s0:1 4xQDR", "n2/softib0:1 s0:2 4xQDR", "n3/softib0:1 s0:3 4xQDR", "n3/softib1:1 s1:1 4xQDR",
		"s0:4 top:1 4xQDR", "s1:3 top:2 4xQDR",
	})
	f, err := topology.Load(configtest.RealFile(t, "reports/slurm-topology.conf"))
	if err != nil || len(f.Hosts()) != 79 || f.Count(topology.Adapter) != 80 || f.Count(topology.Switch) != 5 {
		t.Fatalf("want 79 hosts, one of them on two of the 5 switches; the error is %v", err)
	}
}

// TestCutOffFilesSaySo cuts each file in the middle of each of its last lines.
func TestCutOffFilesSaySo(t *testing.T) {
	for name, text := range map[string]string{
		"iblinkinfo": configtest.LinkInfo, "iblinkinfo -l": configtest.LinkInfoLines, "lst": configtest.LinkList, "net_dump": configtest.PortTables,
		"db_csv": configtest.Database, "snapshot": configtest.Snapshot, "ibqueryerrors": edit(configtest.QueryErrors, `^#.*\n|\n\z`, ""), "perfquery": edit(configtest.Perfquery, `^PortRcvPkts.*\n`, ""),
	} {
		lines := strings.SplitAfter(strings.TrimSpace(text), "\n")
		for last := len(lines) - 2; last < len(lines); last++ {
			cut := strings.Join(lines[:last], "") + lines[last][:len(lines[last])*2/3]
			f, err := dump.Read(textfile.Source{Name: "f"}, cut)
			message := fmt.Sprint(err)
			if err == nil {
				message = fmt.Sprint(f.Warnings)
			}
			if !strings.Contains(message, "cut off") {
				t.Errorf("%s, cut in line %d: %s", name, last+1, message)
			}
		}
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range [][2]string{
		{configtest.QueryErrors, "f: this is the output of ibqueryerrors, which has counters but no cables"},
		{edit(configtest.LinkInfo, `^Switch.*\n|^CA: beta.*\n.*\n`, ""), "f:1: this port belongs to no node"},
		{edit(configtest.Database, `^0x0+a00,3,0x0+c00`, "0xa00,3,0xd00"), `f:27: the table START_NODES has no node "0xd00"`},
		{edit(configtest.Database, `NodeType`, "Type"), "f:6: the table has no column nodetype"},
		{configtest.Database + configtest.Database, "keep one run of ibdiagnet in a file"},
		{edit(configtest.Snapshot, `snapshot":1`, `snapshot":2`), "has version 2, and this softib reads version 1"},
		{edit(configtest.Snapshot, `"peer":"0xc00"`, `"peer":"0xd00"`), "damaged at the node 0x0000000000000a00"},
		{"SwitchName=a Nodes=n1\nSwitchName=b Switches=a,c\n", "f:2: no line has SwitchName=c"},
		{"SwitchName=a Nodes=n[1-300]\n", "f:1: a would need 300 ports"},
		{"SwitchName=a Nodes=n1\nSwitchName=b Nodes=n[2-", "f:2: the file is cut off"},
		{"BlockName=b1 Nodes=n[1-4]\n", "f:1: this is a topology of blocks"},
	} {
		_, err := topology.Parse("f", []byte(c[0]))
		configtest.FailsWith(t, err, c[1])
	}
}
