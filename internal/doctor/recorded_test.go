package doctor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/fabricfile"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/doctor"
	"github.com/softib/softib/internal/survey"
)

// examineTexts returns the warnings and findings for files named a, b and so on, or the error.
func examineTexts(texts ...string) (lines string) {
	var files []*dump.File
	for i, text := range texts {
		f, err := fabricfile.ReadAny(textfile.Source{Name: string(rune('a' + i))}, []byte(text))
		if err != nil {
			return err.Error()
		}
		files = append(files, f)
	}
	c, err := survey.Combine(files)
	if err != nil {
		return err.Error()
	}
	for _, w := range c.Warnings {
		lines += w.String() + "\n"
	}
	for _, f := range doctor.ExamineFiles(c) {
		lines += fmt.Sprintf("%s %s:%d %s\n", f.Kind, f.Node, f.Port, f.Evidence)
	}
	return lines
}

func replaced(text string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(text)
}

func TestFindingsFromFiles(t *testing.T) {
	const net, snapshot = configtest.NetDump, configtest.Snapshot
	later := replaced(snapshot, "10:00:00Z", "10:00:10Z", "[20,1000]", "[70,1000]")
	betaDown := replaced(configtest.PortTables, `ACT  : LINK UP  : 5   : 1x`, `DOWN : POLL : 5 : 1x`)
	for name, c := range map[string]struct {
		files        []string
		want, absent string
	}{
		"errors":             {[]string{net, configtest.QueryErrors}, "errors edge:3 on the link from beta/HCA-1:1: SymbolErrorCounter is 2048\n", "skipped"},
		"flapping":           {[]string{net, configtest.QueryErrors}, "flapping edge:3 ", ""},
		"a host's restarts":  {[]string{net, "GUID 0xc00 port 1: [PortXmitWait == 9]\n" + configtest.QueryErrors}, "errors edge:3", "flapping"},
		"old names":          {[]string{configtest.LinkInfoLines, configtest.QueryErrors}, "discards alpha/mlx5_0:2 packets were dropped, on the link with edge:2: PortXmitDiscards is 500", ""},
		"LID within an LMC":  {[]string{net, configtest.Perfquery}, "errors alpha/mlx5_0:2 on the link from edge:2: PortRcvErrors is 31", ""},
		"wide counters":      {[]string{configtest.Database}, "errors edge:3 on the link from beta/HCA-1:1: SymbolErrorCounter is 70000\n", ""},
		"firmware":           {[]string{net, configtest.Database}, "firmware beta/HCA-1:0 it has firmware 20.9.1000, where 1 of the 2 nodes with the board MT_0000000223 have 20.39.3560", "firmware alpha"},
		"could be":           {[]string{net, configtest.LinkInfo}, "runs at 1xSDR, and both ports can do 4xHDR", ""},
		"two dumps in a log": {[]string{net + "# iblinkinfo\n" + configtest.LinkInfo}, "runs at 1xSDR, and both ports can do 4xHDR", ""},
		"in the other order": {[]string{configtest.LinkInfo + net + configtest.QueryErrors}, "runs at 1xSDR, and both ports can do 4xHDR", ""},
		"supported rates":    {[]string{configtest.Database}, "runs at 1xSDR, and both ports can do 4xHDR", "4xFDR10, and both"},
		"disabled":           {[]string{net, configtest.LinkInfoLines}, "link-down edge:4 the port is disabled", ""},
		"down in one file":   {[]string{net, betaDown}, "link-down edge:3 the link to beta/HCA-1:1 is down: ", ""},
		"up again":           {[]string{later, betaDown}, "errors edge:3", "link-down edge:3"},
		"had a link":         {[]string{betaDown, configtest.QueryErrors}, "link-down edge:3 the port is down, and has had a link: LinkDownedCounter is 4", ""},
		"no answer":          {[]string{replaced(configtest.PortTables, "DOWN : DISABLED", "INI : LINK UP")}, "no-answer edge:4 ", ""},
		"inactive":           {[]string{replaced(configtest.LinkList, "1x LOG=ACT", "1x LOG=INI")}, "inactive edge:3 ", "inactive beta"},
		"all inactive":       {[]string{replaced(configtest.LinkList, "ACT", "INI")}, "no-manager edge:0", "inactive"},
		"no master":          {[]string{replaced(snapshot, "master", "standby")}, "no-manager edge:0", ""},
		"two masters":        {[]string{replaced(snapshot, `"managers":[`, `"managers":[{"guid":"0xa00","state":"master"},`)}, "two-masters edge:0 it is a master subnet manager, and so is alpha/mlx5_0:1", ""},
		"rates":              {[]string{snapshot, later}, "SymbolErrorCounter is 70; 50 in the last 10.0 s, which is 5 a second", "unreachable"},
		"old errors":         {[]string{snapshot, replaced(later, "[70,", "[20,")}, "SymbolErrorCounter is 20; none in the last 10.0 s", ""},
		"reset in between":   {[]string{snapshot, replaced(later, "[70,", "[3,")}, "SymbolErrorCounter is 3; 3 in the last 10.0 s", ""},
		"a wrong route":      {[]string{replaced(snapshot, "/wD//wH/Av8D", "/wD//wH/Av8E")}, "2 of 6 paths in the forwarding tables fail", ""},
		"an unknown port":    {[]string{net, "GUID 0xd00 port 1: [PortXmitWait == 9]\n" + configtest.QueryErrors}, ":1: port 1 of 0x0000000000000d00 is not in ", ""},
		"another cluster":    {[]string{net, replaced(configtest.Perfquery, "Lid 7", "Lid 70")}, "none of its ports is in", ""},
		"a cable that moved": {[]string{net, replaced(configtest.LinkList, "PN:03", "PN:05")}, "the cable from edge:5 to beta/HCA-1:1 is left out", ""},
		"counters alone":     {[]string{configtest.QueryErrors}, "has counters but no cables", ""},
		"absent from Slurm":  {[]string{net, "SwitchName=s Nodes=alpha,beta,gamma"}, "has hosts under s that are not in the fabric: gamma", "cabled to"},
		"misplaced in Slurm": {
			[]string{"version: 1\nleaf-spine: {leaves: 2, spines: 1, hosts-per-leaf: 2}", "SwitchName=s Nodes=node[1-3]\nSwitchName=t Nodes=node4"},
			"has the host under s, with hosts of leaf1, but it is cabled to leaf2", "node4",
		},
	} {
		for range 2 { // the order of the files makes no difference
			if got := examineTexts(c.files...); !strings.Contains(got, c.want) || c.absent != "" && strings.Contains(got, c.absent) {
				t.Errorf("%s: want %q and no %q in:\n%s", name, c.want, c.absent, got)
			}
			slices.Reverse(c.files)
		}
	}
}

// FuzzFiles holds that no two files that can be read make doctor fail.
func FuzzFiles(f *testing.F) {
	for _, text := range []string{configtest.LinkInfo, configtest.LinkList, configtest.PortTables, configtest.Database, configtest.QueryErrors, configtest.Perfquery, configtest.SlurmConf} {
		f.Add(configtest.Snapshot, text)
		f.Add(text, configtest.NetDump)
	}
	f.Fuzz(func(_ *testing.T, a, b string) { examineTexts(a, b) })
}
