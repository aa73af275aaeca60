package sheet_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/sheet"
	"github.com/softib/softib/topology"
)

const cluster = `version: 1
switches: [{name: leaf1, ports: 64}, {name: spine1, ports: 64}]
hosts: [{name: gpu1, adapters: [mlx5_0, mlx5_4]}, {name: login}]
links:
  - {from: gpu1/mlx5_0, to: "leaf1:1"}
  - {from: gpu1/mlx5_4, to: "leaf1:2"}
  - {from: login, to: "leaf1:3"}
  - {from: "leaf1:34", to: "spine1:21"}
`

func tasks(built *plan.Fabric, data []byte) (compare.Result, error) {
	rows, err := sheet.Parse("f", data)
	if err != nil {
		return compare.Result{}, err
	}
	planned, err := sheet.Fabric(rows, built)
	if err != nil {
		return compare.Result{}, err
	}
	return compare.Tasks(planned, built, true), nil
}

var sheets = map[string]string{
	"plain": "from,from_port,to,to_port\ngpu1/mlx5_0,1,leaf1,1\ngpu1/mlx5_4,1,leaf1,2\nlogin,1,leaf1,3\nleaf1,34,spine1,21\n",
	"NDT, from both ends": "#StartDevice,StartPort,EndDevice,EndPort,LinkType\nGPU1,GPU1 mlx5_0,LEAF1,Port 1, Data\nGPU1,GPU1 mlx5_4,LEAF1,Port 2, Data\n" +
		"LOGIN,LOGIN mlx5_0,LEAF1,Port 3, Data\nLEAF1,Port 34,SPINE1,Port 21,Data\nSPINE1,Port 21,LEAF1,Port 34,Data\n",
	"as kept": "\ufeffHall 2, row A;;;;\r\n;;;;\r\n#;Source Device;Source Port;Length;Destination Device;Destination Port\r\nRack 1\r\n" +
		"#1; gpu1.lab ;ib0;1,5;Leaf1;P1\r\n#2;gpu1.lab;ib1;2;Leaf1;port 02\r\n;;;;\r\n# 3;old;1;2;leaf1;9\r\n4;login;;2;leaf1;3,0\r\n5;leaf1;4;;spare;\r\n" +
		"#;Source Device;Source Port;Length;Destination Device;Destination Port\r\n6;leaf1;17/2;30;spine1;IB1/21\r\nTotal;;;35,5\r\n",
	"two tables":          "Host\tHCA\tSwitch\tSwitch port\ngpu1\tmlx5_0\tleaf1\t1\ngpu1\tmlx5_4\tleaf1\t2\nlogin\t\tleaf1\t3\n\nLeaf\tPort\tSpine\tPort\nleaf1\t34\tspine1\t21\n",
	"rails by number":     "Rack,U,Name,Port,Rack,U,Name,Port\nA,1,gpu1,1,A,40,leaf1,1\nA,1,gpu1,2,A,40,leaf1,2\nA,9,login,1,A,40,leaf1,3\nA,40,leaf1,sw17p2,B,1,spine1,21\n",
	"Markdown":            "| From | To |\n|---|---|\n| gpu1/mlx5_0:1 | leaf1:1 |\n| gpu1 mlx5_4 | leaf1:2 |\n| login | leaf1:3 |\n| leaf1:34 | spine1:21 |\n",
	"numbered ends":       "Device 1,Port 1,Device 2,Port 2\ngpu1,Port 1,leaf1,Port 1\ngpu1,Port 2,leaf1,Port 2\nlogin,1,leaf1,3\nleaf1,34,spine1,21\n",
	"rails from 0":        "Local Equipment,Local IB Port,Neighbor,Neighbor Port\ngpu1,0,leaf1,U1/P1\ngpu1,1,leaf1,U1/P2\nlogin,0,leaf1,3\nleaf1,34,spine1,21\n",
	"a card of two ports": "From Switch/Host,Termination A,Dest. Device (host name),Termination B\ngpu1,NIC1/1,leaf1,1\ngpu1,NIC1/2,leaf1,2\nlogin,1,leaf1,3\nleaf1,34,spine1,21\n",
	"ports first":         "Z-Port,A-Port,A-Node Name,Z-Node Name\n1,mlx5_0/1,gpu1,leaf1\n2,mlx5_4 port 1,gpu1,leaf1\n3,HCA-1,login,leaf1\n21,34,leaf1,spine1\n",
}

func TestFormsOfOnePlan(t *testing.T) {
	built := (*plan.Fabric)(configtest.Parse(t, cluster))
	moved := (*plan.Fabric)(configtest.Parse(t, strings.Replace(cluster, "spine1:21", "spine1:22", 1)))
	for name, text := range sheets {
		r, err := tasks(built, []byte(text))
		configtest.Equal(t, name, []any{r, err}, []any{compare.Result{}, nil})
		if r, _ = tasks(moved, []byte(text)); len(r.Tasks) != 1 || r.Tasks[0].Remedy != "Move the end at spine1:22 to spine1:21." {
			t.Errorf("%s, with a cable moved: %+v", name, r)
		}
	}
}

func TestNoCableIsTakenForHeadings(t *testing.T) {
	for _, text := range []string{
		"From,Port,To,Port\nleaf1,Port 1,spine2,Port 2\nswitchA,Port 1,switchB,Port 2\nnode1,HCA-1,leaf2,Port 1\n",
		"From,To\nnodeA,nodeB\nFROM,TO\nnode1,node2\nhostA,hostB\n",
	} {
		rows, err := sheet.Parse("f", []byte(text))
		configtest.Equal(t, text, []any{len(rows), err}, []any{3, nil})
	}
}

func TestMisspeltSwitch(t *testing.T) {
	r, err := tasks((*plan.Fabric)(configtest.Parse(t, cluster)), []byte(strings.Replace(sheets["plain"], "leaf1", "laef1", 1)))
	configtest.Equal(t, "remedy", []any{r.Tasks[len(r.Tasks)-1].Remedy, err}, []any{"Move the end at leaf1:1 to laef1:1.", nil})
}

func workbook(t testing.TB) []byte {
	book := excelize.NewFile()
	for tab, rows := range map[string][][]any{
		"Sheet1": {{"Notes"}},
		"Hosts":  {{"Cabling of hall 2"}, {}, {"Host", "Adapter", "Switch", "Port"}, {"gpu1", "mlx5_0", "leaf1", 1}, {nil, "mlx5_4", nil, 2}, {"login", nil, nil, 3}},
		"Trunks": {{"From", "From port", "To", "To port"}, {"leaf1", 34.0, "spine1", "Port 21"}},
		"Old":    {{"From", "From port", "To", "To port"}, {"leaf1", 34, "spine9", 1}},
	} {
		_, err := book.NewSheet(tab)
		for i, row := range rows {
			err = errors.Join(err, book.SetSheetRow(tab, fmt.Sprint("A", i+1), &row))
		}
		configtest.Equal(t, tab, err, nil)
	}
	err := errors.Join(book.MergeCell("Hosts", "A4", "A5"), book.MergeCell("Hosts", "C4", "C6"), book.SetSheetVisible("Old", false))
	data, err2 := book.WriteToBuffer()
	configtest.Equal(t, "workbook", errors.Join(err, err2), nil)
	return data.Bytes()
}

func TestWorkbook(t *testing.T) {
	built, data := (*plan.Fabric)(configtest.Parse(t, cluster)), workbook(t)
	r, err := tasks(built, data)
	configtest.Equal(t, "result", []any{r, err}, []any{compare.Result{}, nil})
	_, err = tasks(built, data[:len(data)/2])
	configtest.FailsWith(t, err, "f: this is not a whole XLSX workbook")
}

func TestErrors(t *testing.T) {
	const top = "from,from_port,to,to_port\n"
	for text, want := range map[string]string{
		top: "f: there are no cables",
		top + "leaf1,34,spine1,21\nleaf1,34,spine1,22": "f:3: leaf1:34 goes to spine1:22 here, and to spine1:21 at f:2",
		top + "leaf1,2-Jan,spine1,21":                  `f:2: "2-Jan" is not a port of "leaf1"`,
		top + "leaf1,300,spine1,21":                    "from 1 to 254",
		top + "leaf1,0,spine1,21":                      "f:2: leaf1 is a switch, so its port must be a number from 1",
		top + "leaf1,34":                               "f:2: the file stops in the middle of a row",
		top + "leaf1,34,spine1\n":                      "f:2: spine1 is a switch, so its port must be a number",
		"from,to\nleaf1:34,:21\n":                      `f:2: ":21" has a port but no device`,
		top + "leaf1,34,,21":                           "f:2: the row names only one device",
		top + "#N/A,34,spine1,21":                      `f:2: a cell has the error "#N/A"`,
		top + "leaf1,1 to 3,spine1,4":                  "one end has 3 ports, and the other 1",
		top + "leaf1,1,leaf1,1":                        "both ends are leaf1:1",
		"\xd0\xcf\x11\xe0":                             "save it as XLSX or CSV",
		cluster:                                        "no row of headings",
		configtest.NetDump:                             "no row of headings",
	} {
		_, err := tasks((*plan.Fabric)(configtest.Parse(t, cluster)), []byte(text))
		configtest.FailsWith(t, err, want)
	}
}

// TestRealPlans compares the director's plans with its dump, and counts the differences again from the bare texts.
func TestRealPlans(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile(configtest.RealFile(t, name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	dump := read("topologies/ufm-director-putty-2021.topo")
	plans := slices.Concat(read("plans/plan-switch-to-host.ndt.csv"), []byte("\n"), read("plans/plan-switch-to-switch.ndt.csv"))
	built, err := topology.Parse("dump", dump)
	if err != nil {
		t.Fatal(err)
	}
	r, err := tasks((*plan.Fabric)(built), plans)
	changes, _ := r.Changes()
	got := map[compare.ChangeKind]int{}
	for _, c := range changes {
		got[c.Kind]++
	}
	planned, found := plannedCables(string(plans)), dumpedCables(string(dump))
	onlyPlanned, onlyFound := 0, 0
	for c := range planned {
		if !found[c] {
			onlyPlanned++
		}
	}
	for c := range found {
		if !planned[c] {
			onlyFound++
		}
	}
	t.Logf("%d cables planned, %d found: %d only in the plan, %d only in the dump; %v", len(planned), len(found), onlyPlanned, onlyFound, got)
	configtest.Equal(t, "error", err, nil)
	configtest.Equal(t, "cables in the plans", len(planned), 2223+3195)
	configtest.Equal(t, "only in the plans", got[compare.CableMissing]+got[compare.CableMoved], onlyPlanned)
	configtest.Equal(t, "only in the dump", got[compare.CableAdded]+got[compare.CableMoved], onlyFound)
}

func cable(a, b string) string {
	return strings.ToLower(min(strings.ToLower(a), strings.ToLower(b)) + " - " + max(strings.ToLower(a), strings.ToLower(b)))
}

// plannedCables spells each end as the NDT files do.
func plannedCables(text string) map[string]bool {
	cables := map[string]bool{}
	for line := range strings.Lines(text) {
		if c := strings.Split(line, ","); len(c) == 5 && line[0] != '#' {
			cables[cable(c[0]+","+c[1], c[2]+","+c[3])] = true
		}
	}
	return cables
}

// dumpedCables does the same for the switches' lines of the dump, but for the links inside a director.
func dumpedCables(text string) map[string]bool {
	chip := regexp.MustCompile(`^MF0;(.*):\w+/(?:([LS])(\d+)/)?U(\d)$`)
	spell := func(description, port string) string {
		switch m := chip.FindStringSubmatch(description); {
		case m == nil:
			return strings.Fields(description)[0] + "," + description
		case m[2] == "":
			return m[1] + ",Port " + port
		default:
			return fmt.Sprintf("%s,Blade %s_Port %s/%s", m[1], m[3], m[4], port)
		}
	}
	cables, node := map[string]bool{}, ""
	link := regexp.MustCompile(`^\[(\d+)\]\s*"[SH]-\w+"\[(\d+)\].*# "(.*)"`)
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "Switch") {
			node = strings.Split(line, `"`)[3]
		} else if m := link.FindStringSubmatch(line); m != nil && strings.Count(node+m[3], "MCS8500") < 2 {
			cables[cable(spell(node, m[1]), spell(m[3], m[2]))] = true
		}
	}
	return cables
}

// FuzzParse holds that an error names the file, and that whatever is read equals itself and can be compared with a fabric.
func FuzzParse(f *testing.F) {
	for _, text := range sheets {
		f.Add([]byte(text))
	}
	f.Add(workbook(f))
	built := (*plan.Fabric)(configtest.Parse(f, cluster))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := tasks(built, data); err != nil {
			if !strings.HasPrefix(err.Error(), "f") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		rows, _ := sheet.Parse("f", data)
		planned, _ := sheet.Fabric(rows, built)
		if r := compare.Tasks(planned, planned, true); len(r.Tasks) > 0 {
			t.Fatalf("the plan differs from itself: %+v", r.Tasks)
		}
	})
}
