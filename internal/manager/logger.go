package manager

import (
	"log/slog"

	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Logger writes a manager's events. Only what is wrong is a warning.
type Logger struct {
	Log *slog.Logger
	// up says that the subnet has been reported as up, since the last change of role or problem.
	up bool
}

// Print writes one event of m, which is nil while it starts.
func (l *Logger) Print(m *Manager, e Event) {
	switch e.Kind {
	case RoleChanged:
		l.up = false
		l.Log.Info("subnet manager is " + e.Text)
	case Swept:
		s := m.Status()
		l.Log.Debug("sweep", "took", s.Last.Took, "smps", s.Last.SMPs, "blocks", s.Last.Blocks)
		up := s.State == mad.SMMaster && s.Last.Problem == ""
		if up && !l.up && s.Settled {
			l.Log.Info("subnet up", "switches", s.Switches, "ports", s.EndPorts, "routing", s.Why)
		}
		l.up = up && (l.up || s.Settled)
	case Trapped:
		l.Log.Info(e.Text)
	case Warned:
		l.Log.Warn(e.Text)
	case Advanced:
	}
}
