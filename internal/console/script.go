package console

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/scripts"
	"github.com/softib/softib/internal/ops"
)

// The route faults/script ends a script when its caller leaves. With these routes the console
// is the caller, so a script goes on when the page that started it is closed or reloaded.
var (
	_ = api.Action("script/start", "Start a scenario's timed faults, and return at once", api.Here, (*Console).startScript)
	_ = api.Action("script/stop", "Drop the faults that the running script has yet to make", api.Here, (*Console).stopScript)
	_ = api.View("script", "Describe the latest script", api.Here, (*Console).describeScript)
)

// A Script is the state of the latest fault script that the console has started.
type Script struct {
	// State is "running", "done", "stopped" or "failed". It is empty if no script has been started.
	State   string    `json:"state"`
	Started time.Time `json:"started"`
	// Steps is set when the script is done, and Error when it has failed.
	Steps []scripts.ScriptStep `json:"steps"`
	Error string               `json:"error,omitempty"`
}

// A scriptRunner runs one script at a time. Its lock guards its fields.
type scriptRunner struct {
	sync.Mutex
	latest Script
	// cancel is nil unless a script is running.
	cancel context.CancelFunc
}

func (c *Console) startScript(_ context.Context, script ops.Document) (Script, error) {
	r := &c.script
	r.Lock()
	defer r.Unlock()
	if r.cancel != nil {
		return Script{}, errors.New("a script is already running; stop it, or wait for its end")
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.latest, r.cancel = Script{State: "running", Started: time.Now()}, cancel
	go func() {
		defer cancel()
		steps, err := scripts.Run.Call(ctx, c.Client, script)
		r.Lock()
		defer r.Unlock()
		switch {
		case ctx.Err() != nil: // stop has recorded the end, and another script may have started
		case err != nil:
			r.latest.State, r.latest.Error, r.cancel = "failed", err.Error(), nil
		default:
			r.latest.State, r.latest.Steps, r.cancel = "done", steps, nil
		}
	}()
	return r.latest, nil
}

func (r *scriptRunner) stop() Script {
	r.Lock()
	defer r.Unlock()
	if r.cancel != nil {
		r.cancel()
		r.latest.State, r.cancel = "stopped", nil
	}
	return r.latest
}

func (c *Console) stopScript(context.Context, api.None) (Script, error) { return c.script.stop(), nil }

func (c *Console) describeScript(context.Context, api.None) (Script, error) {
	c.script.Lock()
	defer c.script.Unlock()
	return c.script.latest, nil
}
