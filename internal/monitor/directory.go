package monitor

import (
	"context"
	"slices"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/sa"
	"github.com/softib/softib/topology"
)

const (
	// A directory is read again after so many polls, and after any that saw a change.
	directoryLife = 30
	// tableTimeouts is how much longer a table may take than a counter.
	tableTimeouts = 4
)

// A directory is what a subnet's administrator has said of its ports.
type directory struct {
	lids  map[wire.GUID]wire.LID
	rates map[lidPort]topology.Rate
}

type lidPort struct {
	lid    wire.LID
	number int
}

// ExpireDirectories makes the next poll start by asking the administrators for LIDs and rates.
func (r *Results) ExpireDirectories() { r.directoriesExpired = true }

// updateDirectories reads the directories again if they have expired or lack a target.
func (m *Monitor) updateDirectories(ctx context.Context, targets []Target) error {
	var expired, large bool
	m.With(func(r *Results) {
		expired, large, r.directoriesExpired = r.directoriesExpired, len(r.Ports) >= portsPerSecond/4, false
	})
	var sources []*madport.Port
	for _, t := range targets {
		if t.From != nil && !slices.Contains(sources, t.From) {
			_, asked := m.directories[t.From]
			sources, expired = append(sources, t.From), expired || !asked
		}
	}
	// In a large fabric a target that is missing does not count. Reading the directory is costly
	// there, and a target that the manager cannot reach would cause that at every poll.
	if m.directoryAge++; !expired && m.directoryAge < directoryLife && (large || !slices.ContainsFunc(targets, m.isUnlisted)) {
		return nil
	}
	m.directoryAge = 0
	clear(m.directories)
	for _, from := range sources {
		d := m.readDirectory(ctx, from)
		if err := ctx.Err(); err != nil {
			return err
		}
		m.directories[from] = d
	}
	return nil
}

// isUnlisted reports whether a target that is up is missing from its directory, as a new host is.
func (m *Monitor) isUnlisted(t Target) bool {
	d := m.directories[t.From]
	return d != nil && d.lids[t.GUID] == 0
}

// readDirectory returns nil if no administrator answers.
func (m *Monitor) readDirectory(ctx context.Context, from *madport.Port) *directory {
	nodes, err := m.readTable(ctx, from, mad.AttrNodeRecord)
	if err != nil {
		return nil
	}
	ports, err := m.readTable(ctx, from, mad.AttrPortInfoRecord)
	if err != nil {
		return nil
	}
	d := &directory{map[wire.GUID]wire.LID{}, map[lidPort]topology.Rate{}}
	for r := range sa.Records[mad.NodeRecord](nodes) {
		d.lids[r.Info.PortGUID] = r.LID
	}
	for r := range sa.Records[mad.PortInfoRecord](ports) {
		if r.Info.State == mad.PortActive && r.Info.Rate().Valid() {
			d.rates[lidPort{r.LID, int(r.Port)}] = r.Info.Rate()
		}
	}
	return d
}

func (m *Monitor) readTable(ctx context.Context, from *madport.Port, attr mad.AttrID) (mad.MAD, error) {
	m.Fabric.Enter()
	defer m.Fabric.Leave()
	admin := sa.Client{Agent: m.agent(from), Timeout: tableTimeouts * m.Timeout, Tries: 1}
	var query *sa.Query
	defer func() { query.Cancel() }()
	return fabric.Await(ctx, m.Fabric, func(done func(mad.MAD, error)) {
		query = admin.Send(sa.Request(mad.MethodGetTable, attr, 0, nil), func(table mad.MAD, err error) { done(slices.Clone(table), err) })
	})
}

// address replaces a target's LID and rates with what its administrator said, if one answered.
func (m *Monitor) address(t *Target) {
	d := m.directories[t.From]
	if d == nil {
		return
	}
	t.LID = d.lids[t.GUID]
	for i := range t.Ports {
		p := &t.Ports[i]
		// PortInfo gives FDR10 as QDR.
		if rate, ok := d.rates[lidPort{t.LID, p.Number}]; ok && (p.Rate.Speed != topology.FDR10 || rate.Speed != topology.QDR) {
			p.Rate = rate
		}
	}
}
