package monitor

import (
	"slices"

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
func (m *Monitor) ExpireDirectories() { m.directoriesExpire = 0 }

// updateDirectories reads the directories again if they have expired or lack a target, and then calls done.
func (m *Monitor) updateDirectories(done func()) {
	var sources []*madport.Port
	stale := m.Polls >= m.directoriesExpire
	for _, t := range m.queue {
		if t.From != nil && !slices.Contains(sources, t.From) {
			_, asked := m.directories[t.From]
			sources, stale = append(sources, t.From), stale || !asked
		}
	}
	if !stale && !slices.ContainsFunc(m.queue, m.isUnlisted) {
		done()
		return
	}
	m.directoriesExpire = m.Polls + directoryLife
	clear(m.directories)
	var next func(i int)
	next = func(i int) {
		if i == len(sources) {
			done()
			return
		}
		m.readDirectory(sources[i], func(d *directory) { m.directories[sources[i]] = d; next(i + 1) })
	}
	next(0)
}

// isUnlisted reports whether a target that is up is missing from its directory, as a new host is.
// In a large fabric it always reports false: reading the directory is costly there, and a target
// that the manager cannot reach would cause that at every poll.
func (m *Monitor) isUnlisted(t Target) bool {
	d := m.directories[t.From]
	return d != nil && d.lids[t.GUID] == 0 && len(m.Ports) < portsPerSecond/4
}

// readDirectory calls done with the directory, or with nil if no administrator answers.
func (m *Monitor) readDirectory(from *madport.Port, done func(*directory)) {
	d := &directory{map[wire.GUID]wire.LID{}, map[lidPort]topology.Rate{}}
	admin := sa.Client{Agent: m.agent(from), Timeout: tableTimeouts * m.Timeout, Tries: 1}
	readPorts := func(table mad.MAD, err error) {
		if err != nil {
			done(nil)
			return
		}
		for r := range sa.Records[mad.PortInfoRecord](table) {
			if r.Info.State == mad.PortActive && r.Info.Rate().Valid() {
				d.rates[lidPort{r.LID, int(r.Port)}] = r.Info.Rate()
			}
		}
		done(d)
	}
	admin.Send(sa.Request(mad.MethodGetTable, mad.AttrNodeRecord, 0, nil), func(table mad.MAD, err error) {
		if err != nil {
			done(nil)
			return
		}
		for r := range sa.Records[mad.NodeRecord](table) {
			d.lids[r.Info.PortGUID] = r.LID
		}
		admin.Send(sa.Request(mad.MethodGetTable, mad.AttrPortInfoRecord, 0, nil), readPorts)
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
