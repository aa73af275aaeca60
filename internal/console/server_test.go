package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
)

func TestTicketWorksOnce(t *testing.T) {
	c := New(Config{Token: "the-lasting-token"})
	ticket := c.Ticket()
	for _, want := range []int{http.StatusOK, http.StatusUnauthorized} {
		r, w := httptest.NewRequest(http.MethodPost, "http://localhost/v1/session", nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+ticket)
		if c.ServeHTTP(w, r); w.Code != want || strings.Contains(w.Body.String(), c.Token) != (want == http.StatusOK) {
			t.Errorf("got %d %s, want %d", w.Code, w.Body, want)
		}
	}
}

func nak() []byte {
	h := wire.Header{LRH: wire.LRH{SLID: 2, DLID: 1, Next: wire.NextBTH}, BTH: wire.BTH{Opcode: wire.Acknowledge, DestQP: 0x11, PSN: 7}}
	h.Syndrome = wire.NAKRemoteAccess
	return h.AppendPacket(nil, nil)
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	packet := nak()
	if p := decode(packet); !p.Bad || p.Info != "QP 0x11, PSN 7, NAK (remote access error)" {
		t.Errorf("a NAK: %+v", p)
	}
	packet[wire.LRHLen+wire.BTHLen-1]++
	if p := decode(packet); !strings.HasSuffix(p.Info, "ICRC wrong, VCRC wrong") {
		t.Errorf("a damaged packet: %+v", p)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(nak())
	f.Fuzz(func(t *testing.T, data []byte) {
		if p := decode(data); p.Operation == "" || p.Length != len(data) {
			t.Errorf("%+v", p)
		}
	})
}
