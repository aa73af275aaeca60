package sim

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/internal/sim/workload"
	"github.com/softib/softib/internal/sim/workload/chakra"
)

// warnOfUnusedKeys names the keys that were set for a traffic which does not use them. That is no error,
// since --set and --sweep give a key to all traffic.
func (t *traffic) warnOfUnusedKeys() {
	isJob := t.job != nil
	isChakra := t.Pattern == scenario.Workload && chakra.IsTrace(t.Workload)
	for _, key := range []struct {
		name   string
		isUsed bool
		usedBy string
	}{
		{"window", !isJob, "traffic that has no ranks"},
		{"algorithm", isJob && len(t.job.groups) > 0, "collectives"},
		{"eager-limit", isJob && t.job.graph.Protocol == workload.MPI, "GOAL schedules, other than recordings"},
		{"tflops", isChakra || t.Pattern == scenario.Training, "training steps and Chakra traces"},
		{"dimensions", isChakra, "Chakra traces"},
	} {
		if t.Given[key.name] && !key.isUsed {
			t.run.warn(fmt.Sprintf("%s has no effect on %s: it is for %s", key.name, t.Name, key.usedBy))
		}
	}
}

// warnOfNarrowHost names a host that keeps the others from using all their ports, such as a storage server in a dump.
func (j *job) warnOfNarrowHost(machines []*machine) {
	for _, group := range j.groups {
		ports, most := group.Narrowest()
		if len(ports) == most {
			continue
		}
		port := j.run.hosts.all[ports[0].ID]
		m := machines[slices.IndexFunc(machines, func(m *machine) bool { return slices.Contains(m.ports, port) })]
		advice := "; --hosts can leave it out"
		switch up := len(working(m.ports)); {
		case up >= most:
			continue // the host has the ports, and the group has fewer of its ranks
		case up < len(m.ports):
			advice = ", since the rest are down"
		}
		j.run.warn(fmt.Sprintf("%s is held back by %s, which has only %d of the %d ports that other hosts have%s", j.Name, port.machine(), len(ports), most, advice))
		return
	}
}
