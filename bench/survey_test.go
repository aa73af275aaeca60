//go:build linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	vt "github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/topology"
)

// surveyFabrics have sizes and shapes that no other benchmark has. One with no text is a file of real data.
var surveyFabrics = []struct{ name, text string }{
	{"small", "fat-tree: {ports: 8, hosts: 37}"},
	{"tree", "fat-tree: {ports: 30, hosts: 6100}"},
	{"dragonfly", "dragonfly: {switches-per-group: 14, groups: 53, hosts-per-switch: 7}"},
	{"torus", "torus: {size: [9, 10, 11], hosts-per-switch: 5}"},
	{"ufm-director-putty-2021.topo", ""},
}

// The steps of a survey are lines of arguments to softib, which run in order. placeNames explains the $ words.
// A line that begins with / is a route of the console, and the body of its request.
const (
	surveyOffline = `
topo show $FILE --nodes
topo convert $FILE --to yaml -o all.yaml
topo convert all.yaml --to ibnetdiscover -o all.topo
topo convert all.topo --to dot
topo convert all.topo --to slurm
topo diff all.yaml all.topo
doctor -f all.topo --html doctor.html
doctor -f all.topo --plan all.yaml
design --nodes $COUNT -o design.yaml --picture design.svg --bill bill.csv --cable-list cables.csv
design rail --nodes $COUNT --rails 2 --ports 64 -o rail.yaml
doctor -f design.yaml --plan cables.csv
sm check -f $FILE
sm check -f $FILE --failures
sim -f $FILE --pattern pingpong
sim -f $FILE --pattern permutation --size 5000 --html sim.html
sim -f $FILE --pattern incast --size 5000
sim -f $FILE --pattern broadcast --size 5000
run -f $FILE -- true`

	surveyReading = `
status
hosts
link list
link list $LEAF
node parts
counter show $LEAF
qps $HOST
connections $HOST
trace $HOST $FAR
why
top
doctor
save -o saved.yaml
sm status
sm check
sm partition list
sm qos show
exec $HOST -- true
exec $HOST -- ibv_devinfo
exec $MANY -- true
exec $HOST -- softib snapshot -o first.snapshot
doctor -f first.snapshot
exec $HOST -- softib snapshot -o second.snapshot
rates first.snapshot second.snapshot
/metrics
/v1/status
/v1/hosts
/v1/map
/v1/map/activity
/v1/monitor/ports
/v1/monitor/boards
/v1/monitor/events
/v1/doctor
/v1/partitions
/v1/save
/v1/links {}
/v1/why {"summary":true}
/v1/port {"node":"$LEAF","port":1}
/v1/monitor/history {"node":"$LEAF","port":1}`

	surveyChanges = `
counter set $UPLINK SymbolErrorCounter=5
counter reset
fault drop $UPLINK --rate 0.001
fault clear
link down $FAR
link up $FAR
link down $UPLINK
link up $UPLINK
link degrade $UPLINK --width 1x
link repair $UPLINK
node down $FAR
node up $FAR
node down $SPINE
node up $SPINE
node replace $FAR
node fail $LEAF fan1
node mend $LEAF fan1
sm sweep
sm drain $SPINE
sm undrain $SPINE
sm reload
sm qos set qos.yaml
sm partition create blue $HOST
sm partition add blue $FAR
sm partition delete blue
tenant create red $FAR --exclusive
tenant delete red
guest add vm $FAR
guest move vm $HOST
guest remove vm
host remove $FAR
host add extra $FARLEAF
sm start extra --priority 15
sm stop extra
sm routing updn
why`
)

// BenchmarkSurvey times each command and route once on each fabric, to show which to tune next.
// It prints the time that the user waits, and the processor time of the command and the fabric together.
func BenchmarkSurvey(b *testing.B) {
	for _, fabric := range surveyFabrics {
		b.Run(fabric.name, func(b *testing.B) {
			file := filepath.Join(b.TempDir(), "fabric.yaml")
			if fabric.text == "" {
				file = harness.Data(b, "topologies/"+fabric.name)
			} else {
				vt.Check(os.WriteFile(file, []byte("version: 1\n"+fabric.text+"\n"), 0o644))
			}
			names := placeNames(file)
			b.Run("offline", func(b *testing.B) {
				(&survey{b: b, f: harness.New(b, harness.Config{}), names: names}).run(surveyOffline)
			})
			b.Run("reading", func(b *testing.B) { surveyRunning(b, file, names, surveyReading) })
			b.Run("changes", func(b *testing.B) { surveyRunning(b, file, names, surveyChanges) })
		})
	}
}

// placeNames gives the values of the $ words for a fabric file.
func placeNames(file string) map[string]string {
	fabric := vt.Must(topology.Load(file))
	hosts := fabric.Hosts()
	// cableFrom returns the ends of a node's first cable to a switch.
	cableFrom := func(node int) (near, far topology.Endpoint) {
		for _, l := range fabric.Links {
			for _, ends := range [][2]topology.Endpoint{{l.A, l.B}, {l.B, l.A}} {
				if ends[0].Node == node && fabric.Nodes[ends[1].Node].Kind == topology.Switch {
					return ends[0], ends[1]
				}
			}
		}
		panic("no cable from " + fabric.Nodes[node].Name)
	}
	first, last := hosts[0], hosts[len(hosts)-1]
	_, leaf := cableFrom(first.Adapters[0])
	_, farLeaf := cableFrom(last.Adapters[0])
	uplink, spine := cableFrom(farLeaf.Node)
	var many []string
	for _, h := range hosts[:min(len(hosts)-1, 300)] {
		many = append(many, h.Name)
	}
	return map[string]string{
		"FILE": file, "COUNT": fmt.Sprint(len(hosts)), "HOST": first.Name, "FAR": last.Name, "MANY": strings.Join(many, ","),
		"LEAF": fabric.Nodes[leaf.Node].Name, "FARLEAF": fabric.Nodes[farLeaf.Node].Name,
		"UPLINK": fabric.PortName(uplink), "SPINE": fabric.Nodes[spine.Node].Name,
	}
}

type survey struct {
	b     *testing.B
	f     *harness.Fabric
	names map[string]string
	// servers are the fabric and the console, while they run.
	servers []*harness.Process
	console struct{ Address, Token string }
}

func surveyRunning(b *testing.B, file string, names map[string]string, steps string) {
	s := &survey{b: b, names: names}
	s.time("up", func() time.Duration {
		s.f = harness.Up(b, harness.Config{File: file})
		return s.f.Daemon.CPU()
	})
	s.f.WriteFile("qos.yaml", "qos:\n  sl-to-vl: [0, 1]\n  low: ['0:192', '1:64']\n")
	s.console.Address, s.console.Token = fmt.Sprint("127.0.0.1:", harness.FreePort(b)), filepath.Join(s.f.Work, "token")
	console := s.f.Softib("console", "--listen", s.console.Address, "--token-file", s.console.Token).Start()
	console.WaitFor(s.console.Address)
	s.console.Token = strings.TrimSpace(string(vt.Must(os.ReadFile(s.console.Token))))
	s.servers = []*harness.Process{s.f.Daemon, console}
	s.run(steps)
	s.servers = nil
	s.run("down")
}

func (s *survey) run(steps string) {
	for step := range strings.SplitSeq(strings.TrimSpace(steps), "\n") {
		words := strings.Fields(os.Expand(step, func(name string) string { return s.names[name] }))
		s.time(step, func() time.Duration {
			if step[0] == '/' {
				s.request(words[0], strings.Join(words[1:], " "))
				return 0
			}
			cmd := s.f.Softib(words...)
			// These exit with 1 when they find a fault, as they do in a real cluster.
			finds := slices.Contains(words, "doctor") || slices.Contains(words, "check")
			if r := cmd.Run(); r.Status != 0 && (!finds || r.Status != 1 || r.Stdout == "") {
				s.b.Errorf("%s: status %d: %s", step, r.Status, r.Stderr)
			}
			return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		})
	}
}

func (s *survey) request(route, body string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request := vt.Must(http.NewRequestWithContext(s.b.Context(), method, "http://"+s.console.Address+route, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+s.console.Token)
	response, err := http.DefaultClient.Do(request)
	vt.Check(err)
	defer response.Body.Close()
	if answer := vt.Must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
		s.b.Errorf("%s: %s", route, answer)
	}
}

// time prints the row of a step, which returns the processor time that it used outside the servers.
func (s *survey) time(name string, step func() time.Duration) {
	var cpu time.Duration
	for _, p := range s.servers {
		cpu -= p.CPU()
	}
	waited := seconds(func() { cpu += step() })
	for _, p := range s.servers {
		cpu += p.CPU()
	}
	fmt.Printf("%8.3f s %8.3f s CPU  %s\n", waited, cpu.Seconds(), name)
}
