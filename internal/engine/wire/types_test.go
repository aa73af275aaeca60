package wire

import (
	"testing"
)

func TestPSNsWrap(t *testing.T) {
	last := PSN(PSNMask)
	if last.Add(3) != 2 || PSN(1).Add(-2) != last {
		t.Errorf("Add gives %#x and %#x", last.Add(3), PSN(1).Add(-2))
	}
	if PSN(2).Since(last) != 3 || last.Since(2) != PSNMask-2 {
		t.Errorf("Since gives %d and %d", PSN(2).Since(last), last.Since(2))
	}
	if PSN(2).Sub(last) != 3 || last.Sub(2) != -3 {
		t.Errorf("Sub gives %d and %d", PSN(2).Sub(last), last.Sub(2))
	}
}

func TestPKeyAdmits(t *testing.T) {
	for pair, want := range map[[2]PKey]bool{
		{0x8001, 0x8001}: true, {0x8001, 0x0001}: true, {0x0001, 0x8001}: true,
		{0x0001, 0x0001}: false, {0x8001, 0x8002}: false, {0x8000, 0x8000}: false,
	} {
		if pair[0].Admits(pair[1]) != want {
			t.Errorf("%#x: want %v", pair, want)
		}
	}
}

func TestRNRDelays(t *testing.T) {
	for code, microseconds := range map[Syndrome]int64{0: 655360, 1: 10, 2: 20, 3: 30, 4: 40, 5: 60, 12: 640, 19: 7680, 31: 491520} {
		if got := (RNRNAK | code).RNRDelay(); got.Microseconds() != microseconds {
			t.Errorf("code %d waits %v, want %d µs", code, got, microseconds)
		}
	}
}

func TestAnACKOffersTheMostCreditsThatItCan(t *testing.T) {
	for n := range maxCredits + 10 {
		s := ACKWithCredits(n)
		offered, counted := s.Credits()
		more, expressible := (s + 1).Credits()
		if s.Kind() != ACK || !counted || offered > n || expressible && more <= n {
			t.Fatalf("for %d receives, syndrome %#x offers %d", n, s, offered)
		}
	}
	if _, counted := ACKNoCredits.Credits(); counted {
		t.Error("ACKNoCredits counts receives")
	}
}

func TestAddresses(t *testing.T) {
	gid := MakeGID(DefaultPrefix, 0x2c90300001234)
	if gid.String() != "fe80::2:c903:0:1234" || gid.Prefix() != DefaultPrefix || gid.GUID() != 0x2c90300001234 || gid.IsMulticast() {
		t.Errorf("the GID is %v", gid)
	}
	if MaxUnicastLID.IsMulticast() || !MinMulticastLID.IsMulticast() || PermissiveLID.IsMulticast() {
		t.Error("the multicast LIDs have the wrong bounds")
	}
}
