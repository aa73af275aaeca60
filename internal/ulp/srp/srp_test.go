package srp

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/verbs"
)

// A nexusFunc answers each command.
type nexusFunc func(*scsi.Command) scsi.Result

func (f nexusFunc) Execute(c *scsi.Command) scsi.Result {
	if c.Fetch != nil && c.Fetch() != nil {
		return scsi.Result{Status: scsi.TaskAborted}
	}
	return f(c)
}

func (f nexusFunc) Manage(scsi.Function, scsi.LUN) error { return nil }

// start serves a target on node3, and returns what logs node1 in to it.
func start(t *testing.T, n nexusFunc) (*softib.Fabric, func(instance uint64) scsi.Session) {
	f := softib.ForTest(t, softib.Options{})
	far, near := verbstest.Must(f.Open("node3")), verbstest.Must(f.Open("node1"))
	server := verbstest.Must(Serve([]*verbs.Device{far}, []Target{{ID: 7, Login: func(scsi.Initiator) (scsi.Nexus, error) { return n, nil }}}))
	t.Cleanup(func() { server.Close() })
	to := Address{Extension: 7, Controller: far.GUID(), ServiceID: far.GUID(), GID: [16]byte(far.Ports()[0].GID)}
	return f, func(instance uint64) scsi.Session { return verbstest.Must(Dial(t.Context(), near, 1, to, instance)) }
}

func TestEachKindOfDescriptor(t *testing.T) {
	var stored []byte
	_, dial := start(t, func(c *scsi.Command) scsi.Result {
		if c.Out != nil {
			stored = bytes.Clone(c.Out)
		}
		copy(c.In, stored)
		return scsi.Result{Length: len(stored)}
	})
	s := dial(1)
	for _, size := range []int{1, maxSegment, maxSegment + 1, heldDescriptors*maxSegment + 1, scsi.MaxTransfer - 3} {
		data, back := verbstest.Noise(1, size), make([]byte, size+3)
		verbstest.Must(s.Execute(t.Context(), &scsi.Command{Out: data}))
		if r := verbstest.Must(s.Execute(t.Context(), &scsi.Command{In: back})); !bytes.Equal(back[:r.Length], data) {
			t.Errorf("%d bytes came back as %d, or changed", size, r.Length)
		}
	}
}

func TestCreditsHoldBackCommands(t *testing.T) {
	arrived, gate := make(chan bool, 3*requestLimit), make(chan bool)
	_, dial := start(t, func(*scsi.Command) scsi.Result {
		arrived <- true
		<-gate
		return scsi.Result{}
	})
	s := dial(1)
	var callers sync.WaitGroup
	for range cap(arrived) {
		callers.Go(func() {
			if _, err := s.Execute(t.Context(), new(scsi.Command)); err != nil {
				t.Error(err) // the target ends a channel that goes over the limit
			}
		})
	}
	for range requestLimit {
		<-arrived
	}
	close(gate)
	callers.Wait()
}

func TestNewLoginEndsTheOld(t *testing.T) {
	_, dial := start(t, func(*scsi.Command) scsi.Result { return scsi.Result{} })
	old, other := dial(1), dial(2)
	verbstest.Must(old.Execute(t.Context(), new(scsi.Command)))
	dial(1)
	<-old.Context().Done()
	verbstest.Must(other.Execute(t.Context(), new(scsi.Command)))
}

// Linux opens a channel for each processor, and asks for requests of 8,260 bytes.
func TestLoginsAsLinuxMakesThem(t *testing.T) {
	f, _ := start(t, nil)
	far := verbstest.Must(f.Open("node3"))
	var channels []*rcconn.Conn
	for i, step := range []struct{ action, result byte }{{0, 0}, {1, 2}, {1, 2}, {0, 1}} {
		if i == 3 {
			verbstest.Check(channels[0].Send(encode(commandSize, &management{header: header{Type: typeManagement}})))
			verbstest.Must(channels[0].Receive())
		}
		login := loginRequest{MaxRequest: 8260, Formats: bothFormats, MultiChannel: step.action, Initiator: portID{1, 2}, Target: portID{7, far.GUID()}}
		address := fmt.Sprintf("[%v]:%#x", wire.GID(far.Ports()[0].GID), far.GUID())
		c := verbstest.Must(rcconn.Dial(t.Context(), verbstest.Must(f.Open(fmt.Sprint("node", 1+i/3))), "ib", address,
			rcconn.Config{Receives: 1, Size: maxResponse, Private: encode(loginRequestSize, &login)}))
		if channels = append(channels, c); c.CM.Private()[26] != step.result {
			t.Errorf("login %d is answered with % x", i, c.CM.Private())
		}
	}
	for i, c := range channels[:3] {
		if _, err := c.Receive(); err == nil {
			t.Errorf("channel %d has outlived a login for a single one", i)
		}
	}
}

func TestInitiatorAnswersTheTargetsRequests(t *testing.T) {
	f, answers := softib.ForTest(t, softib.Options{}), make(chan header, 2)
	far := verbstest.Must(f.Open("node3"))
	defer verbstest.Must(rcconn.Serve(far, "ib", ":0x9", "SRP", func(r *rcconn.Request) error {
		defer close(answers)
		accept := loginResponse{header: header{Type: typeLoginResponse}, MaxRequest: maxRequest}
		c := verbstest.Must(r.Accept(rcconn.Config{Receives: 2, Size: maxResponse, Private: encode(loginResponseSize, &accept)}))
		for _, kind := range []uint8{0x81, 0x82} {
			var h header
			verbstest.Check(c.Send(encode(responseSize, &header{Type: kind, Tag: 5})))
			b, _ := c.Receive()
			mad.Decode(b, &h)
			answers <- h
		}
		return nil
	})).Close()
	verbstest.Must(Dial(t.Context(), verbstest.Must(f.Open("node1")), 1, Address{ServiceID: 9, GID: [16]byte(far.Ports()[0].GID)}, 1))
	if credit, event := <-answers, <-answers; credit != (header{0x41, 0, 5}) || event != (header{0x42, 0, 5}) {
		t.Errorf("got %v and %v", credit, event)
	}
}

func TestCablePulledWhileTheTargetWorks(t *testing.T) {
	var f *softib.Fabric
	f, dial := start(t, func(*scsi.Command) scsi.Result {
		verbstest.Check(f.LinkDown(t.Context(), "node3"))
		return scsi.Result{}
	})
	if _, err := dial(1).Execute(t.Context(), new(scsi.Command)); !errors.Is(err, rcconn.ErrNoAnswer) && !errors.Is(err, rcconn.ErrEnded) {
		t.Errorf("got %v", err)
	}
}

// The offsets are those of Linux's include/scsi/srp.h.
func TestLayout(t *testing.T) {
	m := command{header{typeCommand, formats(formatIndirect, 3, true), 9}, scsi.LUN(5).Address(), attributeOrdered, 1, scsi.CDB{0x8a}}
	if got, want := encode(commandSize, &m), []byte{0: 2, 5: 0x20, 6: 3, 15: 9, 21: 5, 29: 2, 31: 4, 32: 0x8a, 47: 0}; !bytes.Equal(got, want) {
		t.Errorf("command: got % x", got)
	}
	r := response{header: header{Word: 1, Tag: 9}, In: residual{Under: true, Count: 4}, HasCode: true, code: codeFailed}
	if got, want := r.bytes(), []byte{0: 0xc1, 7: 1, 15: 9, 18: 0x21, 27: 4, 35: 4, 39: 5}; !bytes.Equal(got, want) {
		t.Errorf("response: got % x", got)
	}
	l := loginRequest{MaxRequest: 80, Formats: bothFormats, MultiChannel: 1, Initiator: portID{1, 2}, Target: portID{3, 4}}
	if got, want := encode(loginRequestSize, &l), []byte{19: 80, 25: 6, 26: 1, 39: 1, 47: 2, 55: 3, 63: 4}; !bytes.Equal(got, want) {
		t.Errorf("login: got % x", got)
	}
}

func FuzzUnits(f *testing.F) {
	f.Add([]byte{0: typeCommand, 5: 0x21, 6: 1, 99: 0})
	f.Add((&response{Status: scsi.CheckCondition, sense: scsi.OutOfRange}).bytes())
	f.Fuzz(func(t *testing.T, b []byte) {
		_, _ = parseResponse(b)
		if _, out, in, err := parseCommand(b); err == nil && descriptorSize*(len(out.segments)+len(in.segments)) > len(b)-commandSize {
			t.Error("there are more descriptors than bytes for them")
		}
	})
}
