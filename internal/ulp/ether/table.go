package ether

import (
	"maps"

	"github.com/softib/softib/internal/engine/clock"
)

const (
	ageingTime  = 300 * clock.Second
	maxStations = 1 << 16
)

// A Table remembers where the stations of one VLAN were last heard. The zero Table is empty.
type Table[Where any] struct {
	stations map[MAC]sighting[Where]
	sweptAt  clock.Time
}

type sighting[Where any] struct {
	where Where
	when  clock.Time
}

// Learn records a sighting. A table that is full takes no new station, so frames for that are flooded.
func (t *Table[Where]) Learn(m MAC, where Where, now clock.Time) {
	if t.stations == nil {
		t.stations = map[MAC]sighting[Where]{}
	}
	if len(t.stations) >= maxStations && now-t.sweptAt > clock.Second {
		t.sweptAt = now
		maps.DeleteFunc(t.stations, func(_ MAC, s sighting[Where]) bool { return now-s.when > ageingTime })
	}
	if len(t.stations) >= maxStations {
		if _, known := t.stations[m]; !known {
			return
		}
	}
	t.stations[m] = sighting[Where]{where, now}
}

// Find returns where a station is, if it has been heard lately.
func (t *Table[Where]) Find(m MAC, now clock.Time) (where Where, known bool) {
	s, known := t.stations[m]
	return s.where, known && now-s.when <= ageingTime
}

// Clear forgets all stations.
func (t *Table[Where]) Clear() { clear(t.stations) }
