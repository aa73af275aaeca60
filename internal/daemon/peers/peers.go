package peers

import (
	"time"

	"github.com/softib/softib/internal/daemon/service"
)

// Options make this process one part of a fabric. See parts.Config.
type Options struct {
	Part   int
	Peers  []string
	Listen string
	Secret []byte
	// Job sets this fabric apart from others with the same file and secret.
	Job string
	// Wait is how long Meet waits for parts that have not started. If it is 0, it goes on without them.
	Wait time.Duration
}

// Peers are the other parts of the fabric, as this one sees them.
type Peers struct {
	*service.Env
	// Parts is nil if the fabric is not in parts.
	Parts *Options
	// NoManager is as in cluster.Options.
	NoManager bool
	// Progress is told what Meet is waiting for.
	Progress func(text string)

	// joined holds a value if a part has connected since this one last asked the others for their description.
	joined chan struct{}
}
