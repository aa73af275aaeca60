package adapter

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
)

// migrate makes the alternate path the primary one.
func (qp *QP) migrate(cause string) {
	a := &qp.attr
	a.Path, a.Migration = a.AltPath, Migrated
	qp.port = qp.adapter.Ports[a.Path.Port]
	qp.explain(why.Retry, "moved to the alternate path, by port %d to LID %d: %s", a.Path.Port, a.Path.DLID, cause)
	qp.raise(EventPathMigrated)
	if s := &qp.req; qp.config.Type == RC && s.head != nil && !s.resting {
		s.tries = 0
		qp.rewind()
	}
}

// followMigration acts on the peer's MigReq bit, and drops a packet that asks for a path
// which is not the alternate one. A peer that has loaded its path and never had the
// chance to say so may also migrate.
func (qp *QP) followMigration(p *node.Port, t *link.Train) bool {
	a := &qp.attr
	switch {
	case !t.MigReq:
		a.Migration = Armed
	case a.Migration == Rearm && a.Path.leadsBack(p, t):
	case a.AltPath.leadsBack(p, t):
		qp.migrate("the peer did so")
	case a.Migration == Armed:
		qp.raise(EventPathMigrationError)
		qp.drop(t, why.WrongAddress, "the peer has migrated to a path from LID %d to LID %d, which is not this QP's alternate path", t.SLID, t.DLID)
		return false
	}
	return true
}

// leadsBack reports whether t, which came in by p, took the path in reverse.
func (path *Path) leadsBack(p *node.Port, t *link.Train) bool {
	return p.Number == path.Port && t.SLID == path.DLID && p.PathBits(t.DLID) == path.PathBits&(1<<p.LMC-1)
}
