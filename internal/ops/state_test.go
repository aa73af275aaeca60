package ops

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/topology"
)

// restart ends a fabric, and starts another from a file and the same state folder.
func (r *rig) restart(text string) *rig {
	r.t.Helper()
	must(r.t, r.Close())
	return startWith(r.t, text, r.opts)
}

func TestTheStateFolderKeepsTheDescription(t *testing.T) {
	const file = small + "managers: [spine1]\nkeys: {sm-key: 0x7777}"
	dir := t.TempDir()
	r := startWith(t, file, keptIn(dir))
	r.do(red, NewHost{"late", "leaf1"}, Pull{cables("node2")}, Fault{Action: "duplicate", Cables: cables("node4")}, ManagerStop(""))
	before := r.saved()
	r = r.restart(file)
	r.equal("the description", r.saved(), before)
	r.hasKeys("node1", "8001 7fff")
	r.equal("faults", len(view(r, ListFaults)), 0)
	if text, err := os.ReadFile(filepath.Join(dir, "changes.yaml")); err != nil || strings.Contains(string(text), "7777") {
		t.Errorf("the stored text is %s (%v)", text, err)
	}

	r = r.restart(before)
	r.equal("the description, on top of its own saved file", r.saved(), before)
	r.do(TenantRemoval{"red"})
	r.restart(before).hasKeys("node1", "ffff")
}

func TestKeptChangesApplyToAnEditedFile(t *testing.T) {
	const three = "switches: [leaf1]\nhosts: ['node[1-3]']\nlinks: ['node[1-3] leaf1']\n"
	r := startWith(t, small, keptIn(t.TempDir()))
	r.do(red, NewPartition{Name: "two", Full: list("node2", "node4")}, Drain{Switches: list("spine1")}, Pull{cables("node4")})
	r = r.restart(three + "qos: {sl-to-vl: [2]}")
	r.hasKeys("node2", "ffff 8002")
	r.hasKeys("node3", "8001 7fff")
	if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "node4, spine1") {
		t.Errorf("the warnings are %q", r.Warnings)
	}
	r.equal("the new file's QoS", laneOf(r.port("node1"), 0), 2)

	must(t, r.Close())
	_, err := Start(t.Context(), parse(t, strings.ReplaceAll(three, "1-3", "1-2")), r.opts)
	if err == nil || !strings.Contains(err.Error(), "does not fit this fabric") || !strings.Contains(err.Error(), "node3") {
		t.Fatalf("a file without a tenant's member gives %v", err)
	}
	r.restart(small).hasKeys("node3", "8001 7fff")
}

func TestAChangeThatCannotBeStoredFails(t *testing.T) {
	dir := t.TempDir()
	r := startWith(t, small, keptIn(dir))
	path := filepath.Join(dir, "changes.yaml")
	must(t, os.Remove(path))
	must(t, os.Mkdir(path, 0o700))
	r.refuses(red, "cannot be kept")
	r.refuses(Pull{cables("node1")}, "cannot be kept")
	r.hasKeys("node1", "ffff")
	r.do(Fault{Action: "duplicate", Cables: cables("node4")}, FaultIDs{}, ManagerStop("")) // a restart undoes these anyway
}

func TestDamagedChangesAreLeftAlone(t *testing.T) {
	r := startWith(t, small, keptIn(t.TempDir()))
	r.do(red, Pull{cables("node2")}, Drain{Switches: list("spine1")})
	whole, err := os.ReadFile(filepath.Join(r.opts.StateDir, "changes.yaml"))
	must(t, err)
	damaged := map[string]string{
		strings.Replace(string(whole), "version: 1", "version: 9", 1): "reads version 1",
		strings.Replace(string(whole), "name:", "nam:", 1):            "changes.yaml:5",
	}
	for size := range len(whole) - 1 {
		damaged[string(whole[:size])] = "cut short"
	}
	for text, words := range damaged {
		dir := t.TempDir()
		path := filepath.Join(dir, "changes.yaml")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := Start(t.Context(), parse(t, small), keptIn(dir))
		if kept, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), words) || string(kept) != text {
			t.Errorf("%q gives %v, and is now %q", text, err, kept)
		}
	}
}

// The state in testdata was left by release 6057a72, after these commands on the default fabric:
//
//	sm partition create store node1 --limited node2 --pkey 0x42 --ipoib --mtu 4096 --sl 2
//	sm partition add store node4 --both
//	tenant create red node3 --exclusive
//	sm drain spine1
func TestTheStateOfTheFirstReleaseIsTakenOver(t *testing.T) {
	const name, file = "manager-02763906a0000100.db", "leaf-spine: {leaves: 2, spines: 2, hosts-per-leaf: 2}"
	packed, err := os.Open(filepath.Join("testdata", name+".gz"))
	must(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	must(t, err)
	state, err := io.ReadAll(unpacked)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, name), state, 0o600))

	r := startWith(t, file, keptIn(dir))
	check := func(r *rig) {
		for host, keys := range map[string]string{"node1": "ffff 8042", "node2": "ffff 42", "node3": "8001 7fff", "node4": "ffff 8042 42"} {
			r.hasKeys(host, keys)
		}
		partitions := view(r, ListPartitions)
		store := partitions[slices.IndexFunc(partitions, func(p PartitionInfo) bool { return p.Name == "store" })]
		r.equal("the SL and MTU of store", []int{int(store.SL), store.Groups[0].MTU}, "[2 4096]")
		r.equal("drained switches", view(r, ListManagers)[0].Drained, "[spine1]")
	}
	check(r)
	check(r.reloaded())
	r = r.restart(file)
	check(r)
	r.do(PartitionRemoval("red"), Members{"default", list("node3"), "full"}, Drain{list("spine1"), true})
	r = r.restart(file)
	r.hasKeys("node3", "ffff")
	r.equal("drained switches", view(r, ListManagers)[0].Drained, "[]")
}

// FuzzStoredChanges requires that a fabric can follow whatever description is read without an error.
func FuzzStoredChanges(f *testing.F) {
	r := startWith(f, small, Options{Isolate: true})
	r.do(red, NewHost{"late", "leaf1"}, NewGuest{Name: "vm", At: "late"}, Pull{cables("node2")}, Connection{"node2", "leaf2:7"}, HostRemoval{"node4"},
		NewManager{At: "late"}, Drain{Switches: list("spine1")}, Power{Nodes: list("spine2")}, VNIC{Host: "vm", Name: "eth0"})
	f.Add(r.Description().Encode())
	f.Add([]byte("version: 1\nhosts: {removed: [node1, node2, node3, node4], added: [{name: leaf1}, {name: x}]}\ncables: {added: [{a: x, b: leaf1, rate: 4xSDR}]}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "changes.yaml"), text, 0o600))
		opts := keptIn(dir)
		opts.Engine.Virtual = true
		if fabric, err := Start(t.Context(), parse(t, small), opts); err == nil {
			defer fabric.Close()
			parse(t, (&rig{fabric, t}).saved())
		}
	})
}

func TestEveryExampleStartsAndSavesAsItIs(t *testing.T) {
	paths, err := filepath.Glob("../../examples/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := topology.Load(path)
			must(t, err)
			opts := keptIn(t.TempDir())
			opts.Engine.Virtual = true
			f, err := Start(t.Context(), file, opts)
			must(t, err)
			defer f.Close()
			var text strings.Builder
			must(t, file.Write(&text, topology.YAML))
			r := &rig{f, t}
			r.equal("what it saves", r.saved(), text.String())
			r.equal("the version", strings.HasPrefix(r.saved(), "version: 1\n"), true)
			r.Find.EachCable(func(p *link.Port) { r.equal(lookup.PortName(p), p.State, link.Active) })
		})
	}
}

func TestPulledUplinksAreKept(t *testing.T) {
	const file = small + "gateways: [{name: gw, in: leaf1, links: 3}]"
	opts, networks := keptIn(t.TempDir()), new(fakeNetworks)
	opts.Isolate = true
	r := startWith(t, file, opts)
	r.refuses(Uplink{Gateway: "gw", Cable: 4}, "it has 3")
	r.do(Uplink{Gateway: "gw"}, Uplink{"gw", 2, true})
	r.equal("the saved ones", parse(t, r.saved()).Gateways[0].Pulled, 0b101)
	r.do(Uplink{"gw", 1, true})
	r.equal("the only saved one", parse(t, r.saved()).Gateways[0].Pulled, 0b100)
	r.do(Uplink{"gw", 1, false})
	must(t, r.restart(file).SetNetworks(networks))
	r.equal("those that are pulled after a restart", networks.gateways[0].Pulled, 0b101)
}

func TestSaveHasTheDescriptionsThatProgramsHaveSet(t *testing.T) {
	r := startWith(t, small, Options{})
	r.do(HostRemoval{"node1"}, NewHost{"late", "leaf1"})
	r.Do(func() {
		for host, text := range map[string]string{"node2": "gpu-7 mlx5_0", "late": "caf\xe9: #1"} {
			nodes, _ := r.Find.Nodes(host)
			agent.Of(nodes[0]).SetDescription(text)
		}
	})
	var got []string
	for _, n := range parse(t, r.saved()).Nodes {
		if n.Host != "" {
			got = append(got, n.Description)
		}
	}
	slices.Sort(got)
	r.equal("the descriptions", got, "[caf?: #1 gpu-7 mlx5_0 node3 softib0 node4 softib0]")
}
