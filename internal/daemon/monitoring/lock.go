package monitoring

import (
	"context"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
)

// TimeLock is for benchmarks. It returns the holds since it was last called.
var TimeLock = api.Private("lock/time", "Start or stop timing the holds of this part's lock", api.Here, (*Service).timeLock)

// A LockTiming says whether holds are to be timed from now on.
type LockTiming struct {
	On bool `json:"on"`
}

func (svc *Service) timeLock(_ context.Context, t LockTiming) (fabric.Holds, error) {
	return svc.Fabric.TimeHolds(t.On), nil
}
