package ether

import (
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/limitstest"
)

func TestLimitOfStations(t *testing.T) {
	most := limitstest.Most("Ethernet addresses that a bridge", "65,536")
	var table Table[int]
	learns := func(station int, now clock.Time) bool {
		table.Learn(LocalMAC(uint64(station)), station, now)
		where, known := table.Find(LocalMAC(uint64(station)), now)
		return known && where == station
	}
	for i := range most {
		if !learns(i, 0) {
			t.Fatalf("station %d is not learnt", i)
		}
	}
	silence := clock.Time(limitstest.Most("Ethernet addresses that a bridge", "300 s")/1e9) * clock.Second
	if learns(most, silence) {
		t.Error("a full table learns another station")
	}
	if !learns(most, silence+2*clock.Second) {
		t.Error("the silent stations have not made room")
	}
}
