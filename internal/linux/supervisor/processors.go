//go:build linux

package supervisor

import (
	"runtime"
	"sync"
)

// maxSpareProcessors bounds the added processors, because the garbage collector starts a worker for each.
const maxSpareProcessors = 32

var processors struct {
	sync.Mutex
	base, spare int
}

// ReserveProcessor is for a driver's thread that waits in the kernel for good, as a receiver does.
func ReserveProcessor() {
	reserveProcessors(0)
	p := &processors
	p.Lock()
	defer p.Unlock()
	p.base++
	runtime.GOMAXPROCS(p.base + p.spare)
}

// reserveProcessors raises GOMAXPROCS by one for each receiver. A receiver keeps one of Go's
// processors while it waits in the kernel. If none were left idle, Go's monitor thread would
// wake every 20 µs to take them back, and would disturb the programs that spin on those cores.
func reserveProcessors(receivers int) {
	p := &processors
	p.Lock()
	defer p.Unlock()
	if p.base == 0 {
		p.base = runtime.GOMAXPROCS(0)
	}
	if want := min(receivers, maxSpareProcessors); want > p.spare {
		p.spare = want
		runtime.GOMAXPROCS(p.base + want)
	}
}
