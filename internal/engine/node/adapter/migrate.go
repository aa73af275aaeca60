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
	if s := &qp.req; qp.config.Type == RC && s.head != nil && !s.inRNRWait {
		s.tries = 0
		qp.rewind()
	}
}

// followMigration acts on the peer's MigReq bit. It drops a packet that asks for another path
// than the alternate one. The QP need not be armed yet: the peer may have loaded its alternate
// path and sent nothing since.
func (qp *QP) followMigration(p *node.Port, t *link.Train) bool {
	a := &qp.attr
	switch {
	case !t.MigReq:
		a.Migration = Armed
	case a.Migration == Rearm && a.Path.isReverseOf(p, t):
	case a.AltPath.isReverseOf(p, t):
		qp.migrate("the peer did so")
	case a.Migration == Armed:
		qp.raise(EventPathMigrationError)
		qp.drop(t, why.WrongAddress, "the peer has migrated to a path from LID %d to LID %d, which is not this QP's alternate path", t.SLID, t.DLID)
		return false
	}
	return true
}

// isReverseOf reports whether t, which came in by p, took the path in reverse.
func (path *Path) isReverseOf(p *node.Port, t *link.Train) bool {
	return p.Number == path.Port && t.SLID == path.DLID && p.PathBits(t.DLID) == path.PathBits&(1<<p.LMC-1)
}
