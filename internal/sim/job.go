package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/internal/sim/workload"
	"github.com/softib/softib/internal/sim/workload/training"
)

// A job is traffic that runs a graph on ranks: a workload, a training step, or one of NCCL's collectives.
// It is the graph's [workload.Machine].
type job struct {
	jobNetwork
	graph *workload.Graph
	// source says where the graph came from.
	source string
	// gpus has each rank's, and groups each of the graph's groups.
	gpus   []*collective.GPU
	groups []*collective.Group
	nvlink collective.NVLink

	// execution is nil until the traffic starts.
	execution *workload.Execution
	tallies   []*tally
}

// A tally adds up the collectives of one kind among so many ranks and hosts.
type tally struct {
	tallyKey
	count int
	bytes float64
	time  clock.Time
}

type tallyKey struct {
	kind         collective.Kind
	ranks, hosts int
}

// isJob reports whether the traffic has ranks. The plain ring, tree and all-to-all know nothing of
// machines, so they serve only where each machine has one port and one rank.
func (t *traffic) isJob(ports []*host) bool {
	switch t.Pattern {
	case scenario.RingAllReduce, scenario.TreeAllReduce, scenario.AllToAll:
		severalPorts := slices.ContainsFunc(machinesOf(ports), func(m *machine) bool { return len(m.ports) > 1 })
		return t.Load == 0 && (severalPorts || t.RanksPerHost > 1 || t.Placement != "")
	case scenario.Workload, scenario.Training:
		return true
	default:
		_, isCollective := t.Pattern.Collective()
		return isCollective
	}
}

func (t *traffic) arrangeJob(ctx context.Context, ports []*host) (err error) {
	host := t.run.scenario.Host
	j := &job{jobNetwork: jobNetwork{t}, nvlink: collective.NVLink{Rate: host.NVLink * 1e6, Latency: clock.FromDuration(host.NVLinkLatency)}}
	machines := machinesOf(ports)
	if len(machines) == 0 {
		return errors.New("all of the hosts are down")
	}
	perHost := t.RanksPerHost
	if t.Graph != nil && (t.Graph.Protocol == workload.MPI || t.Graph.Hosts != nil) && t.Graph.Ranks <= len(machines) {
		perHost = max(perHost, 1) // a rank of MPI is not a GPU, and is mostly meant to have a host to itself
	}
	if err := j.makeGraph(ctx, giveSlots(machines, perHost)); err != nil {
		return err
	}
	if j.graph.Partial {
		t.run.warn(j.source + " is the recording of a run that failed or was interrupted, so it may be only a part of the job")
	}
	if j.graph.Hosts != nil && t.Placement == "" && t.RanksPerHost == 0 {
		j.gpus, err = t.placeAsRecorded(machines, j.graph.Hosts)
	} else {
		j.gpus, err = t.place(machines, j.graph.Ranks)
	}
	if err != nil {
		return err
	}
	for _, group := range j.graph.Groups {
		var gpus []*collective.GPU
		for _, rank := range group.Ranks {
			gpus = append(gpus, j.gpus[rank])
		}
		g := collective.NewGroup(j.jobNetwork, j.nvlink, gpus)
		g.NoProtocol = t.Pattern == scenario.RingAllReduce || t.Pattern == scenario.TreeAllReduce
		j.groups = append(j.groups, g)
	}
	j.warnOfNarrowHost(machines)
	t.job = j
	t.run.planWork(t.start, func() {
		j.execution = j.graph.Start(j, workload.Settings{Rounds: t.Count, Overhead: clock.FromDuration(host.Overhead), EagerLimit: int64(*t.EagerLimit)})
	})
	return t.expect(j.countPackets() + float64(j.graph.Len()))
}

// makeGraph is given the number of ranks that the hosts have room for.
func (j *job) makeGraph(ctx context.Context, slots int) error {
	if j.Pattern == scenario.Workload {
		j.graph, j.source = j.Graph, j.Workload
		return nil
	}
	if j.Placement == scenario.Listed {
		entries, err := j.listedPorts()
		if slots = len(entries); err != nil {
			return err
		}
	}
	if j.Pattern != scenario.Training {
		return j.makeCollective(ctx, slots)
	}
	model, err := j.Training.Resolve(slots)
	if err == nil {
		j.source = fmt.Sprintf("%v; %g TFLOPS", model, j.TFLOPS)
		j.graph, err = training.Step(ctx, model, j.TFLOPS*1e12)
	}
	return err
}

// makeCollective makes a graph that is one collective. The size of an all-to-all is that between two ranks.
func (j *job) makeCollective(ctx context.Context, ranks int) error {
	if ranks < 2 {
		return fmt.Errorf("%s needs at least two ranks", j.Pattern)
	}
	b, err := workload.NewBuilder(ctx, workload.RDMA, ranks)
	if err != nil {
		return err
	}
	op := workload.Op{Kind: workload.Collective, Group: b.Group(""), Size: int64(j.size)}
	switch op.Collective, _ = j.Pattern.Collective(); op.Collective {
	case collective.AllGather:
		op.Size = int64((j.size + ranks - 1) / ranks)
	case collective.AllToAll:
		op.Size *= int64(ranks)
	default:
	}
	for op.Rank = range int32(ranks) {
		if _, err := b.Add("", op); err != nil {
			return err
		}
	}
	j.graph, err = b.Graph()
	return err
}

// countPackets estimates those of one round.
func (j *job) countPackets() (packets float64) {
	for _, op := range j.graph.Ops() {
		switch {
		case op.Kind == workload.Send && j.gpus[op.Rank].Host != j.gpus[op.Peer].Host:
			packets += j.packetsIn(float64(op.Size))
		case op.Kind == workload.Collective && int(op.Rank) == j.graph.Groups[op.Group].Ranks[0]:
			size := op.Collective.Size(int(op.Size), len(j.graph.Groups[op.Group].Ranks))
			packets += j.packetsIn(j.groups[op.Group].NetworkBytes(op.Collective, size))
		}
	}
	return packets
}

// Send implements [workload.Machine]. A message inside a host takes its NVLink.
func (j *job) Send(op *workload.Op, delivered func()) (hop collective.Hop, busy clock.Time) {
	from, to, size := j.gpus[op.Rank], j.gpus[op.Peer], int(op.Size)
	if from.Host == to.Host {
		span := j.nvlink.Pass(j.Now(), j.gpus[op.Rank:op.Rank+1], 0, 1, size)
		j.After(span, delivered)
		return hop, span - j.nvlink.Latency
	}
	hop = collective.Hop{From: from.Ports[int(op.NIC)%len(from.Ports)], To: to.Ports[int(op.NIC)%len(to.Ports)]}
	profile := j.run.scenario.Host
	// The execution has let the overheads pass on the ranks' own processors.
	j.run.hosts.all[hop.From.ID].cpuBusy += clock.FromDuration(profile.Overhead)
	j.run.hosts.all[hop.To.ID].cpuBusy += clock.FromDuration(profile.Overhead)
	queue := 0
	if j.graph.Hosts != nil {
		// Recorded ranks had QPs of their own, on which requests did not wait behind responses. Those are on cpu 1.
		queue = 2*int(op.Rank) + min(int(op.CPU), 1)
	}
	j.sendOn(queue, hop, size, 0, delivered)
	busy = j.Span(hop.From, size)
	if profile.Bus != 0 {
		busy = max(busy, clock.Time(float64(size)/(profile.Bus*1e6)*float64(clock.Second)))
	}
	return hop, busy
}

// Collect implements [workload.Machine].
func (j *job) Collect(group int, kind collective.Kind, size int, done func(collective.Hop)) {
	start := j.Now()
	j.groups[group].Start(kind, collective.Algorithm(j.Algorithm), size, func(slowest collective.Hop) {
		if j.Now() >= j.run.warmAt() {
			t := j.tallyOf(tallyKey{kind, len(j.graph.Groups[group].Ranks), j.groups[group].Hosts()})
			t.count, t.bytes, t.time = t.count+1, t.bytes+float64(size), t.time+j.Now()-start
		}
		done(slowest)
	})
}

func (j *job) tallyOf(key tallyKey) *tally {
	i := slices.IndexFunc(j.tallies, func(t *tally) bool { return t.tallyKey == key })
	if i < 0 {
		i, j.tallies = len(j.tallies), append(j.tallies, &tally{tallyKey: key})
	}
	return j.tallies[i]
}

// failure returns the mistake in the graph that has stopped the job, if one has.
// A job that lost a message has a reason to be stuck, which the run's outcome gives.
func (j *job) failure() error {
	switch {
	case j.execution == nil:
		return nil
	case j.run.open == 0 && !j.hasUndelivered():
		return j.execution.Diagnose()
	}
	return j.execution.Err()
}

// A jobNetwork is the fabric as a job's [collective.Network].
type jobNetwork struct{ *traffic }

func (n jobNetwork) Now() clock.Time { return n.run.Clock.Now() }

func (n jobNetwork) After(span clock.Time, f func()) {
	const longest = 30 * 24 * 3600 * clock.Second
	if n.Now()+span > n.start+longest {
		n.run.fail(errors.New("the workload runs for more than the limit of 30 days"))
		return
	}
	n.run.planWork(n.Now()+span, f)
}

func (n jobNetwork) Span(p *collective.Port, size int) clock.Time {
	return n.run.hosts.all[p.ID].port.Span(size)
}

func (n jobNetwork) Send(hop collective.Hop, size int, delay clock.Time, delivered func()) {
	n.sendOn(0, hop, size, delay, delivered)
}

// sendOn cuts what is longer than the architecture allows into several messages.
func (n jobNetwork) sendOn(queue int, hop collective.Hop, size int, delay clock.Time, delivered func()) {
	from, to := n.run.hosts.all[hop.From.ID], n.run.hosts.all[hop.To.ID]
	if n.run.fail(from.reaches(to)) {
		return
	}
	s, at := n.sender(from), n.Now()+delay
	for ; size > int(scenario.MaxMessage); size -= int(scenario.MaxMessage) {
		s.post(to, queue, int(scenario.MaxMessage), at, nil)
	}
	s.post(to, queue, size, at, delivered)
}
