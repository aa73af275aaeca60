package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/internal/sim/workload"
	"github.com/softib/softib/internal/sim/workload/training"
)

const (
	// defaultEagerLimit is LogGOPSim's.
	defaultEagerLimit Size = 65535
	// defaultTFLOPS is about what an H100 sustains in training.
	defaultTFLOPS   = 400
	maxRanksPerHost = 1024
)

// A Placement says which host each rank runs on.
type Placement string

// The placements.
const (
	Block  Placement = "block"  // fills one host, and then the next
	Cyclic Placement = "cyclic" // gives each host a rank in turn
	Random Placement = "random" // is Block, on hosts in a random order
	Listed Placement = "listed" // takes each rank's host from the list of hosts, which may repeat them
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Placement) UnmarshalText(text []byte) error {
	return choose(p, "a placement", text, Block, Cyclic, Random, Listed)
}

// An Algorithm is that of an all-reduce.
type Algorithm collective.Algorithm

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Algorithm) UnmarshalText(text []byte) error {
	return choose((*collective.Algorithm)(a), "an algorithm", text, collective.Auto, collective.Ring, collective.Tree)
}

// Dimensions are the lengths of a grid of ranks. As text they are like 8x4, where ranks 0 to 7 lie along the first.
type Dimensions []int

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Dimensions) UnmarshalText(text []byte) error {
	*d = nil
	ranks := 1
	for word := range strings.SplitSeq(strings.ToLower(string(text)), "x") {
		length, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || length < 1 || length > workload.MaxRanks/ranks {
			return fmt.Errorf("%s is not a grid of at most %d ranks: want lengths such as 8x4", textfile.Quote(string(text)), workload.MaxRanks)
		}
		*d, ranks = append(*d, length), ranks*length
	}
	return nil
}

func choose[T ~string](value *T, what string, text []byte, choices ...T) error {
	if *value = T(strings.ToLower(string(text))); slices.Contains(choices, *value) {
		return nil
	}
	var names []string
	for _, c := range choices {
		names = append(names, string(c))
	}
	return fmt.Errorf("%s is not %s; %s", textfile.Quote(string(text)), what, yamlfile.Suggest(string(*value), names))
}

// Collective returns the operation of a pattern that is one collective.
func (p Pattern) Collective() (collective.Kind, bool) {
	kind, ok := map[Pattern]collective.Kind{
		AllReduce: collective.AllReduce, RingAllReduce: collective.AllReduce, TreeAllReduce: collective.AllReduce,
		AllGather: collective.AllGather, ReduceScatter: collective.ReduceScatter, Broadcast: collective.Broadcast, AllToAll: collective.AllToAll,
	}[p]
	return kind, ok
}

// impliedPattern returns the pattern of traffic that names none.
func (t *Traffic) impliedPattern() Pattern {
	switch {
	case t.File != "":
		return Flows
	case t.Workload != "":
		return Workload
	case t.Training != training.Model{}:
		return Training
	}
	return Permutation
}

// prepareJob is the part of prepareTraffic that concerns ranks.
func (s *Scenario) prepareJob(i int) error {
	t := &s.Traffic[i]
	_, isCollective := t.Pattern.Collective()
	isGraph := t.Pattern == Workload || t.Pattern == Training
	hasRanks := isGraph || isCollective && t.Load == 0
	err := s.checkBounds([]any{"traffic", i},
		bound{"workload", (t.Workload != "") == (t.Pattern == Workload), `the workload pattern, and no other, takes a GOAL file or a Chakra trace: give one with --workload or "workload"`},
		bound{"training", t.Training == training.Model{} || t.Pattern == Training, fmt.Sprintf("%s is not a training step, and has no model", t.Pattern)},
		bound{"size", !isGraph || *t.Size == 0, fmt.Sprintf("the %s pattern has sizes of its own, and takes no size", t.Pattern)},
		bound{"algorithm", t.Algorithm == "" || isGraph || t.Pattern == AllReduce, `only all-reduce, workload and training take "algorithm"`},
		bound{"ranks-per-host", t.RanksPerHost == 0 || hasRanks, `only collectives, workload and training take "ranks-per-host"`},
		bound{"placement", t.Placement == "" || hasRanks, `only collectives, workload and training take "placement"`},
		bound{"placement", t.Placement != Listed || t.Hosts != nil && t.RanksPerHost == 0, `the listed placement needs "hosts", with a host for each rank, and takes no "ranks-per-host"`},
		within("ranks-per-host", t.RanksPerHost, 0, maxRanksPerHost), within("tflops", cmp.Or(t.TFLOPS, defaultTFLOPS), 1e-3, 1e6),
		within("eager-limit", *cmp.Or(t.EagerLimit, new(Size)), 0, workload.MaxSize),
	)
	t.Algorithm = cmp.Or(t.Algorithm, Algorithm(cmp.Or(map[Pattern]collective.Algorithm{RingAllReduce: collective.Ring, TreeAllReduce: collective.Tree}[t.Pattern], collective.Auto)))
	t.TFLOPS, t.EagerLimit = cmp.Or(t.TFLOPS, defaultTFLOPS), cmp.Or(t.EagerLimit, new(defaultEagerLimit))
	return err
}
