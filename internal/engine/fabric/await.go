package fabric

import (
	"context"

	"github.com/softib/softib/internal/engine/clock"
)

// Await starts something that ends in a callback, such as a query, and waits for its result.
// Like Wait, it is called with the lock and gives that up meanwhile. If the wait fails, the
// caller must cancel what start began.
func Await[T any](ctx context.Context, f *Fabric, start func(done func(T, error))) (result T, err error) {
	var ended Signal
	over := false
	start(func(value T, failure error) {
		result, err, over = value, failure, true
		ended.Wake()
	})
	for !over {
		if err := f.Wait(ctx, &ended, clock.Never); err != nil {
			var none T
			return none, err
		}
	}
	return result, err
}
