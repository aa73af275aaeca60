package adapter

import "github.com/softib/softib/internal/engine/link"

// shared is what all the adapters of a fabric have in common.
type shared struct {
	// spareJobs is one list for all, so that the job used last is still in the cache.
	spareJobs *job
	warmer
}

func sharedIn(env *link.Env) *shared {
	s, ok := env.Adapters.(*shared)
	if !ok {
		s = new(shared)
		env.Adapters = s
	}
	return s
}
