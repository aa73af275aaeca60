package opensm_test

import (
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/topology"
)

const (
	openSMConf = `# a site's file
sm_priority 14
guid 0xb01
m_key 0x00000000000000aa   # guarded
m_key_lease_period 30
lmc 1
max_op_vls 3
routing_engine ar_hypercube,ftree,updn
log_flags 0x07
console off
lfts_file (null)
qos TRUE
allow_both_pkeys TRUE
qos_high_limit -1
qos_swe_vlarb_low 0:64, 1:192
qos_sl2vl 0,1,15
partition_config_file /etc/no-such-opensm/partitions.conf
qos_policy_file qos.conf
root_guid_file roots
node_name_map_name /etc/no-such-opensm/absent
`
	partitionsConf = `Default=0xffff , ipoib, mtu=5, rate=7 : ALL , SELF=full, 0xc00=full ; # comment
io = 0x80, defmember=full, indx0 :
   0xb01, 2818=limi,
   mgid=ff12:401b::0707,sl=1,Q_Key=0xb1b
   0xc00=both;
again=0x8080, indx0, defmember=full : 0xb02; unnumbered, wings : 0xb01 ;
`
	qosPolicy = `port-groups
  port-group  # comment
    name: Storage
    use: targets
    port-guid: 0x10-0x20
    port-name: "beta HCA-1/P1"
    node-type: SWITCH, self
  end-port-group
end-port-groups
qos-levels
  qos-level
    name: DEFAULT
    sl: 2
  end-qos-level
  qos-level
    name: Bulk
    sl: 1
    mtu-limit: 4
    rate-limit: 3
    packet-life: 8
  end-qos-level
end-qos-levels
qos-match-rules
  qos-match-rule
    destination: Storage
    qos-class: 7-9,11
    pkey: 0x8080
    qos-level-name: Bulk
  end-qos-match-rule
end-qos-match-rules
qos-ulps
  default : 0
  sdp, port-num 10-20 : 3
  rds : 4
  ipoib : 5
  any, source-target-port-guid 0xb01 : 6
end-qos-ulps
`
	nameMap = "# names\n0xa00 \"top (rack 1)\"\n0x0000000000000c00 \"gamma\"\n0xdead \"gone\"\n"
)

func TestOpenSMFiles(t *testing.T) {
	f, err := topology.Load(configtest.Files(t, "f.yaml", "version: 1\nimport: dump\nopensm: {conf: opensm.conf, node-name-map: names}\nkeys: {b-key: 7}",
		"dump", configtest.NetDump, "opensm.conf", openSMConf, "partitions.conf", partitionsConf, "qos.conf", qosPolicy, "roots", "0xa00 # top\n", "names", nameMap))
	if err != nil {
		t.Fatal(err)
	}
	const b01, b02, c00 = "0x0000000000000b01", "0x0000000000000b02", "0x0000000000000c00"
	configtest.Equal(t, "managers", f.Managers, []topology.Manager{{At: b01, Priority: new(uint8(14))}})
	configtest.Equal(t, "settings", f.Settings, topology.Settings{LMC: 1, Lanes: 4})
	configtest.Equal(t, "keys", f.Keys, topology.Keys{MKey: 0xaa, Lease: 30 * time.Second, BKey: 7})
	configtest.Equal(t, "routing", f.Routing, topology.Routing{Engine: "ftree", Roots: []string{"0x0000000000000a00"}})
	configtest.Equal(t, "partitions", f.Partitions, []topology.Partition{
		{Name: "Default", PKey: 0x7fff, IPoIB: true, GroupSettings: topology.GroupSettings{MTU: 4096, Rate: 7}, Limited: []string{"ALL"}, Full: []string{"SELF", c00}},
		{Name: "io", PKey: 0x80, Index0: true, Full: []string{b01, b02}, Both: []string{c00},
			Groups: []topology.Group{{MGID: netip.MustParseAddr("ff12:401b::707"), GroupSettings: topology.GroupSettings{SL: 1, QKey: 0xb1b}}}},
		{Name: "unnumbered", PKey: 1, Limited: []string{b01}},
	})
	configtest.Equal(t, "default tables", []topology.Weight{f.QoS.High[0], f.QoS.Low[0], f.QoS.Low[14]}, []topology.Weight{{VL: 0, Weight: 4}, {VL: 0, Weight: 0}, {VL: 14, Weight: 4}})
	configtest.Equal(t, "qos", f.QoS, topology.QoS{
		FoldWeights: true, Tables: topology.Tables{SLToVL: []uint8{0, 1, 15}, High: f.QoS.High, Low: f.QoS.Low, HighLimit: new(uint8)}, Switches: topology.Tables{Low: []topology.Weight{{VL: 0, Weight: 64}, {VL: 1, Weight: 192}}},
		Rules: []topology.Rule{
			{Name: "Bulk", Destinations: []string{"0x0000000000000010-0x0000000000000020", c00, "ALL_SWITCHES", "SELF"},
				Classes: topology.Ranges{{First: 7, Last: 9}, {First: 11, Last: 11}}, AskedPKeys: topology.Ranges{{First: 0x80, Last: 0x80}}, SL: 1, MTU: 2048, Rate: 3},
			{Name: "sdp", Services: topology.Ranges{{First: 0x1000a, Last: 0x10014}}, SL: 3},
			{Name: "rds", Services: topology.Ranges{{First: 0x10648ca, Last: 0x10648ca}}, SL: 4},
			{Name: "ipoib", AskedPKeys: topology.Ranges{{First: 0x7fff, Last: 0x7fff}}, SL: 5},
			{Name: "any", Sources: []string{b01}, Destinations: []string{b01}, SL: 6},
			{Name: "DEFAULT", SL: 2},
		},
	})
	configtest.Equal(t, "names", []string{f.Nodes[0].Name, f.Nodes[2].Name, f.Nodes[2].Description}, []string{"top-rack-1", "gamma/HCA-1", "beta HCA-1"})
	configtest.Equal(t, "warnings", configtest.Warnings(f), `opensm.conf:8: routing_engine: softib uses ftree, and not ar_hypercube, updn
opensm.conf:9: softib does not act on these keys: log_flags, console
names:4: no node of the fabric has the GUID 0x000000000000dead
partitions.conf:6: the flag "wings" is skipped, as by OpenSM
qos.conf:20: softib does not act on "packet-life" in a qos-level
`)
}

// readOpenSM reads text as the one file that names has.
func readOpenSM(t *testing.T, f *topology.Fabric, names topology.OpenSMFiles, text string) error {
	t.Chdir(filepath.Dir(configtest.Files(t, names.Conf+names.Partitions+names.QoSPolicy+names.NodeNameMap, text)))
	return f.ReadOpenSM(names)
}

func TestALaterWordLowersAMembership(t *testing.T) {
	f := configtest.Parse(t, configtest.NetDump)
	configtest.Equal(t, "error", readOpenSM(t, f, topology.OpenSMFiles{Partitions: "p"}, "a=1: ALL_CAS=full, 0xb02=limited;"), nil)
	configtest.Equal(t, "partition", f.Partitions[0], topology.Partition{Name: "a", PKey: 1,
		Full: []string{"0x0000000000000b01", "0x0000000000000c00"}, Limited: []string{"0x0000000000000b02"}})
}

func TestQoSFalseLeavesTheTablesOut(t *testing.T) {
	f := new(topology.Fabric)
	configtest.Equal(t, "error", readOpenSM(t, f, topology.OpenSMFiles{Conf: "c"}, "qos_sl2vl 1\nqos FALSE"), nil)
	configtest.Equal(t, "qos", f.QoS, topology.QoS{})
	configtest.Equal(t, "warnings", configtest.Warnings(f), "c:1: qos is not TRUE, so the qos_ tables are not used\n")
}

func TestAMappedNameThatIsTakenFallsBackOnTheGUID(t *testing.T) {
	f := configtest.Parse(t, configtest.NetDump)
	configtest.Equal(t, "error", readOpenSM(t, f, topology.OpenSMFiles{NodeNameMap: "m"}, `0xa00 "alpha"`), nil)
	configtest.Equal(t, "name", f.Nodes[0].Name, "switch-0000000000000a00")
	configtest.Equal(t, "error", f.Validate(), nil)
}

func TestOpenSMErrorsChangeNothing(t *testing.T) {
	conf, partitions, policy := topology.OpenSMFiles{Conf: "c"}, topology.OpenSMFiles{Partitions: "p"}, topology.OpenSMFiles{QoSPolicy: "q"}
	for _, c := range []struct {
		files      topology.OpenSMFiles
		text, want string
	}{
		{conf, "lmc 1\n<html>", "c:2: want a key and its value"},
		{partitions, "a=1 : ALL\nb=2 : ALL;", "end the partition of line 1 with a semicolon"},
		{partitions, "a=0x10000 : ALL;", `p:1: "0x10000" is not a P_Key`},
		{partitions, "\na=1, mtu=2048 : ALL;", "p:2: mtu: want a code from 1 (256 bytes) to 5 (4096)"},
		{partitions, "a=1 : ALL;\nb=2, ipo", "p:2: want a colon"},
		{partitions, "a=one\nb=2 : ALL;", `p:1: "one" is not a P_Key`},
		{partitions, "a=1 ALL;", "p:1: want a colon"},
		{policy, "qos-levels\n qos-level\n", "q:2: this qos-level has no end-qos-level"},
		{policy, strings.Replace(qosPolicy, "destination: Storage", "destination: X", 1), `q:25: destination: there is no port-group named "X"`},
		{policy, "qos-ulps\nnfs : 1\nend-qos-ulps", "q:2: \"nfs \" is not a rule"},
		{topology.OpenSMFiles{NodeNameMap: "m"}, "0xa00 \"x\"\nleaf 0xa00", "m:2: want a GUID and a name"},
	} {
		f := configtest.Parse(t, configtest.NetDump)
		configtest.FailsWith(t, readOpenSM(t, f, c.files, c.text), c.want)
		configtest.Equal(t, "fabric", f, configtest.Parse(t, configtest.NetDump))
	}
}

// What these files then do to a fabric is compared with OpenSM itself in test/management.
func TestWhatOpenSMSkipsGetsAWarning(t *testing.T) {
	conf, partitions, policy := topology.OpenSMFiles{Conf: "c"}, topology.OpenSMFiles{Partitions: "p"}, topology.OpenSMFiles{QoSPolicy: "q"}
	for _, c := range []struct {
		files      topology.OpenSMFiles
		text, want string
	}{
		{conf, "lmc = 1", `c:1: OpenSM does not understand "="`},
		{conf, "\nsm_priority 16", "c:2: 16 is above the limit of 15, so 0 is used"},
		{conf, "lmc two", "c:1: lmc is skipped"},
		{conf, "max_op_vls 8", "c:1: max_op_vls 8 sets no limit"},
		{conf, "qos yes", "c:1: qos is off"},
		{conf, "qos TRUE\nqos_vlarb_low 0:300", "c:2: qos_vlarb_low has too many entries, or one that is malformed"},
		{conf, "qos TRUE\nqos_ca_max_vls 4", "c:2: qos_ca_max_vls has no effect"},
		{conf, "routing_engine FTREE", "c:1: routing_engine: softib uses minhop, and not FTREE"},
		{conf, "routing_engine file,updn", "c:1: routing_engine: softib uses updn, and not file"},
		{conf, "cn_guid_file cn", "c:1: softib does not act on these keys: cn_guid_file"},
		{partitions, "a=1,\n ipoib : ALL;", "p:1: a partition's name, flags and colon must be on one line"},
		{partitions, "a=1 : defmember=full : ALL;", "the file is not used"},
		{partitions, "a=1 : ALL; a=1, indx0 : 0xb01;", "p:1: softib applies indx0 to all members"},
		{partitions, "a=1 : mgid=ff12:401b::1,mtu=5\nALL;", "p:1: the group is skipped"},
		{policy, "qos-ulps\nsdp : 1\nend-qos-ulps", "q: there is no qos-level named DEFAULT"},
		{policy, strings.Replace(qosPolicy, "sl: 2", "sl: 2\nsl: 3", 1), "q:14: this qos-level has sl twice"},
		{policy, strings.ReplaceAll(qosPolicy, `"`, ""), "q:6: \"beta HCA-1/P1\" names no port"},
	} {
		f := configtest.Parse(t, configtest.NetDump)
		configtest.Equal(t, "error", readOpenSM(t, f, c.files, c.text), nil)
		if !strings.Contains(configtest.Warnings(f), c.want) {
			t.Errorf("%.40q gave the warnings\n%swant %s", c.text, configtest.Warnings(f), c.want)
		}
	}
}

func TestEachIgnoredKeyIsNamedOnce(t *testing.T) {
	f := topology.Default()
	configtest.Equal(t, "error", readOpenSM(t, f, topology.OpenSMFiles{Conf: "c"}, "part_enforce off\nhop_weights_file (null)\nfdr10\npart_enforce in"), nil)
	configtest.Equal(t, "warnings", configtest.Warnings(f), "c:1: softib does not act on these keys: part_enforce, fdr10\n")
}

func TestRealOpenSMFiles(t *testing.T) {
	read := func(files topology.OpenSMFiles) *topology.Fabric {
		f := topology.Default()
		configtest.Equal(t, "error", f.ReadOpenSM(files), nil)
		return f
	}
	f := read(topology.OpenSMFiles{Conf: configtest.RealFile(t, "config/gillon-opensm.conf"), Partitions: configtest.RealFile(t, "config/bentwire-partitions.conf")})
	configtest.Equal(t, "warnings", configtest.Warnings(f), `gillon-opensm.conf: the file sets up QoS and has no line "qos TRUE", so OpenSM uses that only with -Q; softib assumes -Q`+"\n")
	configtest.Equal(t, "tables", []int{int(*f.QoS.HighLimit), len(f.QoS.High), int(f.QoS.Low[7].VL)}, []int{255, 8, 2})
	configtest.Equal(t, "keys", []topology.PKey{f.Partitions[0].PKey, f.Partitions[4].PKey}, []topology.PKey{0x7fff, 0x1000})
	f = read(topology.OpenSMFiles{Partitions: configtest.RealFile(t, "config/esos-partitions.conf")})
	configtest.Equal(t, "partitions", f.Partitions, []topology.Partition{{Name: "Default", PKey: 0x7fff, IPoIB: true, Full: []string{"ALL"}}})

	name := configtest.RealFile(t, "config/qnib-opensm.conf")
	f = read(topology.OpenSMFiles{Conf: name})
	configtest.Equal(t, "settings", f.Settings, topology.Settings{
		Prefix: topology.DefaultPrefix, Lanes: 15, Sweep: 10 * time.Second, Timeout: new(uint8(18)),
		SwitchLifetime: new(uint8(18)), HOQLifetime: new(uint8(18)), LeafHOQLifetime: new(uint8(16)), VLStalls: new(uint8(7)), LeafVLStalls: new(uint8(7)),
	})
}

func fuzzOpenSM(f *testing.F, files topology.OpenSMFiles, seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		fabric := configtest.Parse(t, configtest.NetDump)
		if readOpenSM(t, fabric, files, text) == nil {
			configtest.Equal(t, "error", fabric.Validate(), nil)
		}
	})
}

func FuzzOpenSMConf(f *testing.F) {
	seed, _, _ := strings.Cut(openSMConf, "partition_config")
	fuzzOpenSM(f, topology.OpenSMFiles{Conf: "c"}, seed)
}
func FuzzPartitionsConf(f *testing.F) {
	fuzzOpenSM(f, topology.OpenSMFiles{Partitions: "p"}, partitionsConf)
}
func FuzzQoSPolicy(f *testing.F)   { fuzzOpenSM(f, topology.OpenSMFiles{QoSPolicy: "q"}, qosPolicy) }
func FuzzNodeNameMap(f *testing.F) { fuzzOpenSM(f, topology.OpenSMFiles{NodeNameMap: "m"}, nameMap) }
