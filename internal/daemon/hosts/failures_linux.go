package hosts

import "github.com/softib/softib/internal/engine/why"

// explainer returns the function through which the supervisor tells "softib why" about a host's programs.
func (svc *Service) explainer(h *Host) func(why.Kind, string) {
	place := why.Place{Node: h.Name, Host: h.Name}
	if len(h.Adapters) > 0 {
		place = svc.Fabric.Adapter(h.Adapters[0]).Place()
	}
	return func(kind why.Kind, cause string) {
		event := why.Event{Place: place, Kind: kind, Cause: cause}
		svc.Fabric.Do(func() { svc.Fabric.Explain(event) })
		if kind == why.Failure { // the program itself gets no error for these
			svc.warnings.add(event)
		}
	}
}

// OnFailure has stop called if programs can no longer run. EndPrograms then returns the cause.
func (svc *Service) OnFailure(stop func()) {
	go func() {
		<-svc.Supervisor.Lost()
		stop()
	}()
}
