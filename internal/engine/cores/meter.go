package cores

import (
	"math"
	"sync"
	"time"
)

const (
	// period is how long use is measured for. Linux counts idle time in steps of 10 ms.
	period = 100 * time.Millisecond
	// enough is the share of a core that counts as a whole one.
	enough = 0.8
)

// Limits are what confines a process.
type Limits struct {
	// Online is the machine's number of cores, and Allowed the number in the affinity mask.
	Online, Allowed int
	// Quota is the processor time that its cgroups allow, in cores. It is infinite if they set none.
	Quota float64
}

// Usable returns how many threads can run all the time. That may be 0.
func (l Limits) Usable() int { return int(math.Min(float64(l.Allowed), l.Quota)) }

// Use is a reading of counters that only grow.
type Use struct {
	// Idle is the idle time of the allowed cores, and Charged the time that counts against the quota.
	Idle, Charged time.Duration
}

// Readings are what the system says about its cores.
type Readings interface {
	Limits() Limits
	// Runnable returns how many threads of the whole machine are running or waiting for a core. It is cheap.
	Runnable() int
	Use() Use
}

// A Meter judges whether a core is free. Any thread may use it.
type Meter struct {
	readings Readings

	mu     sync.Mutex
	limits Limits
	// The present period began at start, with these counters.
	start time.Time
	use   Use
	// own is the processor time that the asker has used in this period.
	own time.Duration
	// spare is the verdict on the last period.
	spare bool
}

// NewMeter returns a meter of some readings, such as those of System.
func NewMeter(r Readings) *Meter { return &Meter{readings: r} }

// Free reports whether the calling thread can spin without keeping another from a core. Used is
// the processor time that the spinning thread has taken since its last call.
//
// That is so while the machine has no more runnable threads than we have cores. But if we are
// confined, most of those threads may be elsewhere. Then the last period's use of our share decides.
func (m *Meter) Free(now time.Time, used time.Duration) bool { return m.hasRoom(now, used, 0) }

// FreeForAnother is Free for a thread that is not running yet.
func (m *Meter) FreeForAnother(now time.Time) bool { return m.hasRoom(now, 0, 1) }

// HasNoQuota reports whether we may use all of our cores all the time, as of the last call of Free.
// Under a quota, a thread that keeps yielding would use up time that other threads need.
func (m *Meter) HasNoQuota() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.limits.Usable() == m.limits.Allowed
}

func (m *Meter) hasRoom(now time.Time, used time.Duration, moreThreads int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.own += used; now.Sub(m.start) >= period {
		m.endPeriod(now)
	}
	return m.spare || m.readings.Runnable() <= m.limits.Usable()-moreThreads
}

func (m *Meter) endPeriod(now time.Time) {
	span, before, own := now.Sub(m.start), m.use, m.own
	m.start, m.own, m.spare, m.limits = now, 0, false, m.readings.Limits()
	if usable := m.limits.Usable(); usable == 0 || usable >= m.limits.Online {
		return
	}
	m.use = m.readings.Use()
	idle := (m.use.Idle - before.Idle).Seconds()
	unspent := m.limits.Quota*span.Seconds() - (m.use.Charged - before.Charged).Seconds()
	// A long period was mostly a pause, which says nothing about the work that follows it.
	m.spare = span < 2*period && min(idle, unspent)+own.Seconds() >= enough*span.Seconds()
}

// These settings overrule the system's readings: they always or never find a core free.
const (
	Always = "always"
	Never  = "never"
)

// Chosen returns the readings that a setting asks for. Any but Always and Never gives those of System.
func Chosen(setting string) Readings {
	switch setting {
	case Always:
		return fixed{runnable: 0, quota: 1}
	case Never:
		return fixed{runnable: 1, quota: 0}
	}
	return System()
}

// fixed is a machine with one core.
type fixed struct {
	runnable int
	quota    float64
}

func (f fixed) Limits() Limits { return Limits{Online: 1, Allowed: 1, Quota: f.quota} }
func (f fixed) Runnable() int  { return f.runnable }
func (fixed) Use() Use         { return Use{} }
