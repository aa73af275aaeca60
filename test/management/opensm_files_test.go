//go:build linux

package management

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

const twoLeaves = `version: 1
switches: [{name: "leaf[1-2]", ports: 4}]
hosts:
  - {name: node1, adapters: {guid: 0x10}}
  - {name: node2, adapters: {guid: 0x20}}
  - {name: node3, adapters: {guid: 0x30}}
  - {name: node4, adapters: {guid: 0x40}}
links: ["node[1-4] leaf[1-2]", leaf1 leaf2]
`

const twoPartitions = "Default=0x7fff, ipoib : ALL=full;\nblue=0x10, sl=2 : ALL=full;\nred=0x100, sl=3 : 0x11=full, 0x31;\n"

// openSMFiles are full of what is easy to read differently. The port GUIDs are 0x11, 0x21, 0x31 and 0x41.
var openSMFiles = map[string]struct{ conf, partitions, policy string }{
	"numbers and flags": {
		conf: `lmc=1
max_op_vls 8
subnet_timeout 020
head_of_queue_lifetime 50
leaf_head_of_queue_lifetime '9'
leaf_head_of_queue_lifetime ten
qos true
qos_sl2vl 1,1,1,1
allow_both_pkeys 1
m_key_protection_level 7
m_key_lease_period 5
`,
		partitions: `Default : ALL=f;
first, ipoib, sl=3 : 0x11=both, 041, NONE ;
other=1 : 0x31=full ;
first, def=full : 0x41 ;
default : ALL_C= ;
octal=020, ip, m=5, r=7, q_key=5, defmember=all : ALL=full, 0x21=limited ;
empty=0x30, ipoib : ;
`,
	},
	"tables and groups": {
		conf: `qos TRUE
allow_both_pkeys TRUE
max_op_vls 3
qos_max_vls 2
qos_sl2vl 7,7
qos_sl2vl (null)
qos_ca_sl2vl 0,1,2,3 ,5,18
qos_ca_high_limit 300
qos_swe_high_limit 3
qos_swe_vlarb_low 0:9, 5:300,16:2
`,
		partitions: `Default=0xffff, ipoib, sl=1, Q_Key=0x77, TClass=4, scope=5, scope=2 :
  mgid=ff12:401b::1
  mgid=ff12:401b::2,mtu=5
  mgid=ff12:601b:8005::3
  mgid=ff18::4,sl=2
  ALL=full ;
blue=0x10, ipoib, sl=2 : 0x11=both, 0x21=full, 0x31, 0x41=full ;
blue=0x10, ipoib, mtu=3 :
  mgid=ff18::5
  0x31=full ;
`,
	},
	"policy": {
		conf: "qos TRUE\n", partitions: twoPartitions,
		policy: `port-groups
  port-group
    name: Quoted
    port-name: "node2 softib0/p1"
    port-name: node3 softib0/P1
  end-port-group
end-port-groups
qos-levels
  qos-level
    name: small
    sl: 010
    mtu-limit: 3
  end-qos-level
  qos-level
    name: SMALL
    sl: 1
  end-qos-level
end-qos-levels
qos-match-rules
  qos-match-rule
    destination: QUOTED
    qos-level-name: Small
  end-qos-match-rule
end-qos-match-rules
qos-ulps
  Default : 0
  any, service-id 0x2000-0x1000 : 3
  IPoIB : 4
  any, source-target-port-guid 0x31-0x41 : 5
end-qos-ulps
`,
	},
	"a policy with no default": {conf: "qos TRUE\n", partitions: twoPartitions, policy: "qos-ulps\n  any, pkey 0x10 : 5\nend-qos-ulps\n"},
	"an IPoIB rule with no partition": {
		conf: "qos TRUE\n", partitions: twoPartitions, policy: "qos-ulps\n  default : 1\n  ipoib, pkey 0x99 : 5\nend-qos-ulps\n",
	},
	"a definition on two lines": {partitions: "Default=0x7fff : ALL=limited;\nblue=0x10,\n  ipoib : ALL=full;\n"},
	"no partitions":             {partitions: "# none yet\n"},
}

// survey prints what a manager has made of its files, without the LIDs that it chose.
const survey = `
routes="0 0,1,2 0,1,3,1 0,1,3,2"
for route in $routes; do echo "keys at $route:" $(smpquery -D pkeys $route | grep -o '0x[0-9a-f]*' | grep -v 0x0000 | sort); done
smpquery -D portinfo 0 1 | grep -E '^(LMC|OperVLs|SubnetTimeout|ProtectBits|MkeyLeasePeriod|VLHighLimit)'
smpquery -D portinfo 0,1 3 | grep -E '^(OperVLs|VLHighLimit)'
if grep -q _lifetime opensm.conf; then
  for port in 1 3; do smpquery -D portinfo 0,1 $port | grep ^HoqLife; done
fi
if grep -q '^qos TRUE' opensm.conf; then
  smpquery -D sl2vl 0 | tail -1; smpquery -D sl2vl 0,1 3 | tail -1
  smpquery -D vlarb 0 1 | grep -v '^#'; smpquery -D vlarb 0,1 3 | grep -v '^#'
fi
for pair in 11-fe80::21 11-fe80::31 31-fe80::41; do
  for ask in "" "--pkey 0xffff" "--pkey 0x8010" "--service_id 0x1800"; do
    echo "path $pair $ask:" $(saquery PR --sgid-to-dgid fe80::$pair $ask 2>&1 | grep -E '^\s+(sl|mtu)\.')
  done
done
saquery --smkey 1 MCMR | grep -E '^\s+(MGID|qkey|mtu|TClass|pkey|rate|SL|Scope)\.' | xargs -n 8 | sort -u
`

func TestOurManagerReadsOpenSMsFilesAsOpenSMDoes(t *testing.T) {
	for name, files := range openSMFiles {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conf := files.conf + "partition_config_file partitions\nqos_policy_file policy\n"
			write := func(f *harness.Fabric) {
				f.WriteFile("opensm.conf", conf)
				f.WriteFile("partitions", files.partitions)
				f.WriteFile("policy", files.policy)
			}
			theirs := unmanaged(t, harness.Config{Text: twoLeaves})
			write(theirs.Fabric)
			theirs.openSM(conf)
			want := strings.Split(tidy(theirs.On("node1", "sh", "-c", survey).Output()), "\n")
			if !slices.ContainsFunc(want, regexp.MustCompile(`^path .*: sl 0x. mtu 0x8.$`).MatchString) {
				t.Fatalf("OpenSM gave no path:\n%s", strings.Join(want, "\n"))
			}

			ours := harness.New(t, harness.Config{})
			write(ours)
			ours.WriteFile("site.yaml", twoLeaves+"managers: node1\nopensm: {conf: opensm.conf}\n")
			got := strings.Split(tidy(ours.Softib("run", "-f", "site.yaml", "--", "sh", "-c", survey).Output()), "\n")
			if !slices.Equal(got, want) {
				t.Errorf("only under OpenSM:\n%s\nonly under ours:\n%s", onlyIn(want, got), onlyIn(got, want))
			}
		})
	}
}

func onlyIn(lines, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }), "\n")
}

func TestWeSayWhenOpenSMWouldRefuseAnEngine(t *testing.T) {
	const tree = "leaf-spine: {leaves: 3, spines: 2, hosts-per-leaf: 2, ports: 8}\n"
	for _, c := range []struct {
		name, engine, fabric, conf string
		refused                    bool
	}{
		{"a tree", "ftree", tree, "", false},
		{"three levels", "ftree", "fat-tree: {ports: 4}\n", "", false},
		{"LMC", "ftree", tree, "lmc 1\n", true},
		{"an extra cable", "ftree", tree + "links: leaf1 spine1\n", "", true},
		{"an extra cable with roots", "ftree", tree + "links: leaf1 spine1\n", "root_guid_file roots\n", false},
		{"a leaf on one spine", "ftree", tree + "hosts: x\nswitches: leaf4\nlinks: [x leaf4, leaf4 spine1]\n", "", true},
		{"a host on a spine", "ftree", tree + "hosts: x\nlinks: x spine1\n", "root_guid_file roots\n", true},
		{"a ring", "ftree", "torus: {size: [5]}\n", "", true},
		{"a tree", "updn", tree, "", false},
		{"a ring", "updn", "torus: {size: [5]}\n", "", true},
	} {
		t.Run(c.engine+" on "+c.name, func(t *testing.T) {
			t.Parallel()
			s := unmanaged(t, harness.Config{Text: "version: 1\n" + c.fabric})
			if strings.Contains(c.conf, "roots") {
				s.WriteFile("roots", fmt.Sprintln(s.node("spine1").GUID)+fmt.Sprintln(s.node("spine2").GUID))
			}
			conf := c.conf + "routing_engine " + c.engine + "\n"
			log := s.openSM(conf).log()
			s.WriteFile("site.conf", conf)
			s.WriteFile("site.yaml", "version: 1\nimport: fabric.yaml\nopensm: {conf: site.conf}\n")
			out := s.Softib("sm", "check", "-f", "site.yaml").Output()
			theirs, ours := !strings.Contains(log, c.engine+" tables configured"), strings.Contains(out, "OpenSM's "+c.engine+" would refuse")
			if theirs != c.refused || ours != c.refused {
				t.Errorf("want refused %t; OpenSM logged\n%s\nand sm check printed\n%s", c.refused, tail(log), out)
			}
		})
	}
}
