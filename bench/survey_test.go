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
	"syscall"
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

// BenchmarkSurvey times each command and route once on each fabric, to show which to tune next.
// It prints the time that the user waits, and the processor time of the command and the fabric together.
func BenchmarkSurvey(b *testing.B) {
	b.Run("demo", func(b *testing.B) { (&survey{b: b, f: harness.New(b, harness.Config{})}).run("demo") })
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
			plain := harness.Config{File: file}
			b.Run("reading", func(b *testing.B) { surveyRunning(b, plain, names, surveyReading) })
			b.Run("changes", func(b *testing.B) { surveyRunning(b, plain, names, surveyChanges) })
			b.Run("posts", func(b *testing.B) { surveyRunning(b, plain, names, surveyPosts) })
			b.Run("packets", func(b *testing.B) {
				surveyRunning(b, harness.Config{File: file, Args: []string{"--strict"}}, names, surveyPackets)
			})
			if fabric.text != "" {
				b.Run("services", func(b *testing.B) {
					text := "version: 1\n" + fabric.text + expand(surveyServiceKeys, names)
					surveyRunning(b, harness.Config{Text: text, Args: []string{"--isolate"}}, names, surveyServices)
				})
			}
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
	// A mirror's analyser is another adapter on the same leaf.
	var analyser topology.Endpoint
	for _, l := range fabric.Links {
		for _, ends := range [][2]topology.Endpoint{{l.A, l.B}, {l.B, l.A}} {
			if ends[0].Node == leaf.Node && ends[0] != leaf && slices.ContainsFunc(hosts, func(h topology.Host) bool { return slices.Contains(h.Adapters, ends[1].Node) }) {
				analyser = ends[1]
			}
		}
	}
	var many []string
	for _, h := range hosts[:min(len(hosts)-1, 300)] {
		many = append(many, h.Name)
	}
	return map[string]string{
		"FILE": file, "COUNT": fmt.Sprint(len(hosts)), "HOST": first.Name, "FAR": last.Name, "MANY": strings.Join(many, ","),
		"SECOND": hosts[1].Name, "THIRD": hosts[2].Name, "HOSTPORT": fabric.PortName(leaf), "ANALYSER": fabric.PortName(analyser),
		"LEAF": fabric.Nodes[leaf.Node].Name, "FARLEAF": fabric.Nodes[farLeaf.Node].Name,
		"UPLINK": fabric.PortName(uplink), "DOWNLINK": fabric.PortName(spine), "SPINE": fabric.Nodes[spine.Node].Name,
	}
}

func expand(text string, names map[string]string) string {
	return os.Expand(text, func(name string) string { return names[name] })
}

type survey struct {
	b     *testing.B
	f     *harness.Fabric
	names map[string]string
	// servers are the fabric and the console, while they run.
	servers []*harness.Process
	console struct{ Address, Token string }
}

func surveyRunning(b *testing.B, config harness.Config, names map[string]string, steps string) {
	s := &survey{b: b, names: names}
	s.start(config)
	s.f.WriteFile("qos.yaml", "qos:\n  sl-to-vl: [0, 1]\n  low: ['0:192', '1:64']\n")
	s.f.WriteFile("script.yaml", expand(surveyScript, names))
	s.run(steps)
	s.stop()
}

// start starts a fabric and its console.
func (s *survey) start(config harness.Config) {
	b := s.b
	s.time("up", func() time.Duration {
		s.f = harness.Up(b, config)
		return s.f.Daemon.CPU()
	})
	s.console.Address, s.console.Token = fmt.Sprint("127.0.0.1:", harness.FreePort(b)), filepath.Join(s.f.Work, "token")
	console := s.f.Softib("console", "--listen", s.console.Address, "--token-file", s.console.Token).Start()
	console.WaitFor(s.console.Address)
	s.console.Token = strings.TrimSpace(string(vt.Must(os.ReadFile(s.console.Token))))
	s.servers = []*harness.Process{s.f.Daemon, console}
}

func (s *survey) stop() {
	s.servers = nil
	s.run("down")
}

func (s *survey) run(steps string) {
	for step := range strings.SplitSeq(strings.TrimSpace(steps), "\n") {
		s.time(step, func() time.Duration { return s.perform(expand(step, s.names)) })
	}
}

// perform returns the processor time of the step's commands.
func (s *survey) perform(step string) time.Duration {
	if step[0] == '/' {
		route, body, _ := strings.Cut(step, " ")
		s.request(route, body)
		return 0
	}
	step, meanwhile, captures := strings.Cut(step, " while ")
	words := strings.Fields(step)
	cmd := s.f.Softib(words...)
	var cpu time.Duration
	var r harness.Result
	if captures {
		capture := cmd.Start()
		capture.WaitFor("Capturing")
		cpu = s.perform(meanwhile)
		capture.Signal(syscall.SIGINT)
		r = capture.Wait()
	} else {
		r = cmd.Run()
	}
	// These exit with 1 when they find a fault, as they do in a real cluster.
	finds := slices.Contains(words, "doctor") || slices.Contains(words, "check")
	if r.Status != 0 && (!finds || r.Status != 1 || r.Stdout == "") {
		s.b.Errorf("%s: status %d: %s", step, r.Status, r.Stderr)
	}
	return cpu + cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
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
