package fc

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/softib/softib/internal/limitstest"

	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/internal/verbstest"
)

func TestLoopAddresses(t *testing.T) {
	if len(loopAddresses) != 126 || !slices.Equal(loopAddresses[:4], []byte{0xef, 0xe8, 0xe4, 0xe2}) || !slices.Equal(loopAddresses[122:], []byte{8, 4, 2, 1}) {
		t.Errorf("got % x", loopAddresses)
	}
}

// TestCablePulledInAnExchange pulls each cable after each of the first frames of a write and a read.
func TestCablePulledInAnExchange(t *testing.T) {
	t.Run("loop", func(t *testing.T) { pullInExchanges(t, false) })
	t.Run("E_Port", func(t *testing.T) { pullInExchanges(t, true) })
}

// newSAN has an array on cables 0 and 1, and a gateway on 2 and 3.
func newSAN(t *testing.T, isSwitch bool) (*SAN, *Gateway) {
	image := verbstest.Must(scsi.ScratchImage(1 << 20))
	t.Cleanup(func() { verbstest.Check(image.Close()) })
	s := NewSAN(nil)
	s.AddArray("a", 2, scsi.Target{{Disk: &scsi.Disk{Medium: image, BlockSize: 512, Blocks: 2048}}})
	return s, s.AddGateway("g", 2, isSwitch)
}

func logIn(g *Gateway, guid uint64) scsi.Nexus {
	return verbstest.Must(g.Login(guid, "host", ArrayName("a", 0)))
}

func pullInExchanges(t *testing.T, isSwitch bool) {
	s, g := newSAN(t, isSwitch)
	n := logIn(g, 1)
	for i := range 4 * 64 {
		cable, data, back := s.Cables()[i%4], bytes.Repeat([]byte{byte(i)}, 8192), make([]byte, 8192)
		var frames atomic.Int32
		remove := s.Tap(func([]byte) {
			if int(frames.Add(1)) == i/4 {
				cable.up.Store(false)
			}
		})
		wrote := n.Execute(&scsi.Command{CDB: scsi.WriteCDB(0, 16, false), Out: data})
		read := n.Execute(&scsi.Command{CDB: scsi.ReadCDB(0, 16), In: back})
		if wrote.Err() != nil || read.Err() != nil || !bytes.Equal(data, back) {
			t.Fatalf("%s, at frame %d: %v, %v", cable.Name, i/4, wrote.Err(), read.Err())
		}
		remove()
		cable.Set(true)
	}
	s.Cables()[0].Set(false)
	s.Cables()[1].Set(false)
	if r := n.Execute(new(scsi.Command)); r.Sense != scsi.CommunicationFailure {
		t.Errorf("with no path: %v", r.Err())
	}
}

// returning records each frame of loop initialization as it comes back to the switch.
func returning(s *SAN) map[byte][]byte {
	last := map[byte][]byte{}
	s.Tap(func(f []byte) {
		if f[0] == 0x22 && f[24] == codeLoop {
			last[f[25]] = f[28:]
		}
	})
	return last
}

func TestLoopInitialization(t *testing.T) {
	s, g := newSAN(t, false)
	last := returning(s)
	want := func(when string, fabric, previous, soft []byte) {
		got := [][]byte{last[fabricAssigned], last[previouslyAcquired], last[softAssigned], last[loopPosition][:5]}
		if !slices.EqualFunc(got, [][]byte{fabric, previous, soft, {3, 0, 0xef, 0xe8, 0xff}}, bytes.Equal) {
			t.Errorf("%s: got % x", when, got)
		}
	}
	logIn(g, 1)
	logIn(g, 2)
	want("a second port joins", []byte{0x40, 15: 1}, []byte{0x40, 15: 1}, []byte{0x40, 15: 3})
	s.Cables()[2].Set(false)
	s.Cables()[2].Set(true)
	want("the cable returns", []byte{0xc0, 15: 0}, []byte{0xc0, 15: 3}, []byte{0xc0, 15: 3})
}

func TestGatewayIsFull(t *testing.T) {
	onLoops, behindSwitch := limitstest.Most("Initiators of one gateway", "126 on loops"), limitstest.Most("Initiators of one gateway", "255 behind E_Ports")
	for isSwitch, room := range map[bool]int{false: onLoops, true: behindSwitch} {
		s, g := newSAN(t, isSwitch)
		for guid := range room {
			logIn(g, uint64(guid))
		}
		if _, err := g.Login(1000, "host", ArrayName("a", 0)); err == nil || len(s.Logins()) != 2+2*room {
			t.Errorf("with room for %d: %d logins, and %v", room, len(s.Logins()), err)
		}
	}
}

func TestFSPFReroutesWithNoLogin(t *testing.T) {
	s, g := newSAN(t, true)
	other := s.AddGateway("h", 1, true)
	n, logins := logIn(g, 1), 0
	s.Tap(func(f []byte) {
		if f[0] == 0x22 {
			logins++
		}
	})
	if got := other.own.reached(); !slices.Equal(got, []byte{1, 2}) {
		t.Errorf("domain 3 reaches %v", got)
	}
	for _, c := range s.Cables()[2:4] {
		c.Set(false)
		for range 4 {
			verbstest.Check(n.Execute(new(scsi.Command)).Err())
		}
		c.Set(true)
	}
	if logins != 0 {
		t.Errorf("%d link services were needed", logins)
	}
	s.Cables()[2].Set(false)
	s.Cables()[3].Set(false)
	if got := other.own.reached(); !slices.Equal(got, []byte{1}) || n.Execute(new(scsi.Command)).Err() == nil {
		t.Errorf("with domain 2 cut off, domain 3 reaches %v, or a command passes", got)
	}
	s.Cables()[3].Set(true)
	verbstest.Check(n.Execute(new(scsi.Command)).Err())
}

// TestCablesFlapUnderLoad wants every path back once the cables rest.
func TestCablesFlapUnderLoad(t *testing.T) {
	for seed := range uint64(40) {
		s, g := newSAN(t, seed%2 == 0)
		var users sync.WaitGroup
		for guid := range uint64(3) {
			users.Go(func() {
				for range 50 {
					if n, err := g.Login(guid, "host", ArrayName("a", 0)); err == nil {
						n.Execute(new(scsi.Command))
					}
				}
			})
		}
		random := rand.New(rand.NewPCG(seed, 0))
		for range 100 {
			s.Cables()[random.IntN(4)].Set(random.IntN(3) > 0)
		}
		for _, c := range s.Cables() {
			c.Set(true)
		}
		users.Wait()
		for guid := range uint64(3) {
			n := logIn(g, guid)
			for range 4 {
				verbstest.Check(n.Execute(new(scsi.Command)).Err())
			}
			if paths, _ := n.(*nexus).paths(); len(paths) != 4 {
				t.Fatalf("seed %d: initiator %d has %d paths", seed, guid, len(paths))
			}
		}
	}
}

func TestRecords(t *testing.T) {
	records := map[byte]record{
		1: newRecord(1, 1, []link{{2, 1, 1, 5}, {3, 2, 1, 5}, {4, 3, 3, 11}, {5, 4, 1, 1}}),
		2: newRecord(2, 1, []link{{1, 1, 1, 5}, {4, 2, 1, 5}}),
		3: newRecord(3, 1, []link{{1, 1, 2, 5}, {4, 2, 2, 5}}),
		4: newRecord(4, 1, []link{{2, 1, 2, 5}, {3, 2, 2, 5}, {1, 3, 3, 11}}),
		5: newRecord(5, firstIncarnation, nil),
	}
	hops := firstHops(records, 1)
	if slices.Sort(hops[4]); fmt.Sprint(hops) != "map[2:[1] 3:[2] 4:[1 2]]" {
		t.Errorf("got %v", hops)
	}
	for r := range maps.Values(records) {
		var sum, sumOfSums int
		for _, b := range r {
			sum, sumOfSums = sum+int(b), sumOfSums+sum+int(b)
		}
		if sum%255 != 0 || sumOfSums%255 != 0 {
			t.Errorf("% x has a wrong checksum", []byte(r))
		}
	}
}

// FuzzCommand wants the same outcome through the frames as straight from the disk.
func FuzzCommand(f *testing.F) {
	write, read := scsi.WriteCDB(1, 5, false), scsi.ReadCDB(1, 5)
	f.Add(write[:], uint16(2560), true, true)
	f.Add(read[:], uint16(2049), false, false)
	f.Fuzz(func(t *testing.T, cdb []byte, size uint16, out, isSwitch bool) {
		s, g := newSAN(t, isSwitch)
		direct := verbstest.Must(s.Cables()[0].ports[0].role.(*arrayPort).units.Login(scsi.Initiator{}))
		var results [2]scsi.Result
		for i, n := range []scsi.Nexus{logIn(g, 1), direct} {
			c := scsi.Command{In: make([]byte, size)}
			if copy(c.CDB[:], cdb); out {
				c.In, c.Out = nil, c.In
			}
			results[i] = n.Execute(&c)
		}
		if results[0] != results[1] {
			t.Errorf("got %+v, want %+v", results[0], results[1])
		}
	})
}

// A flapping port loses its cable for a moment, just before its first process login.
type flapping struct{ *arrayPort }

func (p flapping) serve(f *frame) {
	if f.kind == linkRequest && f.payload[0] == codeProcess {
		p.role = p.arrayPort
		p.cable.Set(false)
		p.cable.Set(true)
	}
	p.arrayPort.serve(f)
}

func TestFlapInALoginIsNotTakenForMasking(t *testing.T) {
	for _, isSwitch := range []bool{false, true} {
		s, g := newSAN(t, isSwitch)
		p := s.Cables()[0].ports[0]
		p.role = flapping{p.role.(*arrayPort)}
		if paths, masked := logIn(g, 1).(*nexus).paths(); len(paths) != 4 || masked {
			t.Errorf("the initiator has %d paths; masked: %v", len(paths), masked)
		}
	}
}
