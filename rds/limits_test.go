package rds_test

import (
	"testing"

	"github.com/softib/softib/internal/limitstest"

	"github.com/softib/softib"
	vt "github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/rds"
)

func TestPingsDoNotFillACongestedSocket(t *testing.T) {
	f := softib.ForTest(t, softib.Options{})
	for _, host := range []string{"node1", "node2"} {
		a, b := socket(f, "node1"), socket(f, host)
		vt.Check(a.SetReadBuffer(1))
		vt.Must(a.WriteTo([]byte("unread"), a.LocalAddr()))
		vt.Must(a.WriteTo(nil, vt.Must(a.Resolve(host+":0"))))
		vt.Must(a.WriteTo([]byte("behind the ping"), b.LocalAddr()))
		read(b)
		read(a)
		if vt.Must(b.WriteTo([]byte("next"), a.LocalAddr())); read(a) != "next" {
			t.Errorf("%s answered", host)
		}
	}
}

func TestWhatClosedSocketsLeaveIsBounded(t *testing.T) {
	kept := limitstest.Most("RDS datagrams that closed sockets", "64 MiB") / rds.MaxMessage
	f := softib.ForTest(t, softib.Options{})
	a, b := socket(f, "node1"), socket(f, "node3")
	vt.Must(a.WriteTo([]byte("first"), b.LocalAddr()))
	read(b)
	vt.Check(f.LinkDown(t.Context(), "node3"))
	for range kept + 3 {
		brief := socket(f, "node1")
		vt.Must(brief.WriteTo(noise, b.LocalAddr()))
		vt.Check(brief.Close())
	}
	vt.Must(a.WriteTo([]byte("last"), b.LocalAddr()))
	vt.Check(f.LinkUp(t.Context(), "node3"))
	arrived := 0
	for read(b) != "last" {
		arrived++
	}
	if arrived != kept {
		t.Errorf("%d datagrams arrived, want %d", arrived, kept)
	}
}
