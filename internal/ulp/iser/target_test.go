package iser

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/internal/verbstest"
)

const toFullFeature = flagTransit | stageOperational<<stageShift | stageFullFeature

var assisted = pair{"RDMAExtensions", "Yes"}

// A raw initiator sends whatever it is told to.
type raw struct{ *rcconn.Conn }

// serveDisk offers a disk at node2, and returns what connects a host to it.
func serveDisk(t *testing.T) (*softib.Fabric, func(host string) raw) {
	const size = 16 << 20
	f, image := softib.ForTest(t, softib.Options{}), verbstest.Must(scsi.ScratchImage(size))
	units := scsi.Target{{Disk: &scsi.Disk{Medium: image, BlockSize: 512, Blocks: size / 512}}}
	server := verbstest.Must(Serve(verbstest.Must(f.Open("node2")), "iqn.disks", units.Login))
	t.Cleanup(func() { verbstest.Check(errors.Join(server.Close(), image.Close())) })
	return f, func(host string) raw {
		config := rcconn.Config{Receives: 2 * window, Size: headerSize + maxData}
		return raw{verbstest.Must(rcconn.Dial(t.Context(), verbstest.Must(f.Open(host)), "tcp", "node2:3260", config))}
	}
}

func (c raw) ask(message []byte) pdu {
	_ = c.Send(message) // the target may answer and disconnect at once
	b, _ := c.Receive()
	return slices.Clone(b)
}

func (c raw) login(flags byte, keys ...pair) pdu {
	return c.ask(newPDU(opLogin|immediate, flags, append(pairs{{"InitiatorName", "iqn.me"}, {"TargetName", "iqn.disks"}}, keys...).bytes()))
}

func (c raw) ping(size int) pdu {
	return c.ask(newPDU(opNopOut|immediate, flagFinal, make([]byte, size)))
}

func TestLoginsThatAreRefused(t *testing.T) {
	_, dial := serveDisk(t)
	if got := refusal(dial("node1").login(toFullFeature).get(loginStatus) >> 16); got != missingParameter {
		t.Errorf("without RDMAExtensions: %v", got)
	}
	for _, stages := range []byte{0b01_00, 0b01_01, 0b01_10, 0b10_11} {
		if got := refusal(dial("node1").login(flagTransit|stages, assisted).get(loginStatus) >> 16); got != initiatorError {
			t.Errorf("stages %#x: %v", stages, got)
		}
	}
}

func TestSessionIsReinstatedFromAnotherPort(t *testing.T) {
	_, dial := serveDisk(t)
	old := dial("node1")
	old.login(toFullFeature, assisted)
	if status := dial("node3").login(toFullFeature, assisted).get(loginStatus); status != 0 || old.ping(0) != nil {
		t.Errorf("the login has status %#x, or the old session lives", status)
	}
}

func TestHello(t *testing.T) {
	_, dial := serveDisk(t)
	for name, step := range map[string]struct {
		first, want []byte
		lives       bool
	}{
		"version 10":  {[]byte{0x20, 0xb9, 0, 2, 27: 0}, []byte{0x30, 0xaa, 0, 2, 27: 0}, true},
		"version 11":  {[]byte{0x20, 0xbb, 0, 2, 27: 0}, []byte{0x31, 0xaa, 0, 2, 27: 0}, false},
		"too long":    {[]byte{0x20, 0xaa, 0, 2, 31: 0}, nil, false},
		"not a Hello": {newPDU(opNopOut|immediate, flagFinal, nil), nil, false},
	} {
		c := dial("node1")
		c.login(toFullFeature, assisted, pair{"iSERHelloRequired", "Yes"})
		if got := c.ask(step.first); !bytes.Equal(got, step.want) || (c.ping(0) != nil) != step.lives {
			t.Errorf("%s: got % x, or the session's fate is wrong", name, []byte(got))
		}
	}
}

func TestControlPDUs(t *testing.T) {
	_, dial := serveDisk(t)
	c := dial("node1")
	if keys := parsePairs(c.login(toFullFeature, assisted, pair{"InitiatorRecvDataSegmentLength", "512"}).data()); keys.get("MaxOutstandingUnexpectedPDUs") != "16" {
		t.Errorf("the login is answered with %v", keys)
	}
	if n := c.ping(1000).dataLength(); n != 512 {
		t.Errorf("a ping returns %d bytes", n)
	}
	if got := string(c.ask(newPDU(opText|immediate, flagFinal, []byte("SendTargets=All\x00"))).data()); got != "SendTargets=Reject\x00" {
		t.Errorf("a normal session discovers %q", got)
	}
	for _, step := range []struct{ opcode, reason, want byte }{{opManagement, 8, 4}, {opLogout, 2, 2}, {opLogout, 1, 1}, {opLogout, 0, 0}} {
		p := newPDU(step.opcode|immediate, flagFinal|step.reason, nil)
		if p.set(connectionID, 9<<16); c.ask(p).outcome()[0] != step.want {
			t.Errorf("%+v gets another response", step)
		}
	}
	if c.ping(0) != nil {
		t.Error("the session has outlived its logout")
	}
}

func TestInitiatorLogsOutWhenAsked(t *testing.T) {
	f, last := softib.ForTest(t, softib.Options{}), make(chan pdu, 1)
	defer verbstest.Must(rcconn.Serve(verbstest.Must(f.Open("node2")), "tcp", ":3260", "test", func(r *rcconn.Request) error {
		c := raw{verbstest.Must(r.Accept(rcconn.Config{Receives: 2, Size: maxData}))}
		verbstest.Check(c.Send(verbstest.Must(receivePDU(c.Conn)).answer(toFullFeature, pairs{assisted}.bytes())))
		event := newPDU(opAsync, flagFinal, nil)
		event.set(asyncEvent, 1<<24)
		last <- c.ask(event)
		return nil
	})).Close()
	verbstest.Must(Dial(t.Context(), verbstest.Must(f.Open("node1")), Login{Portal: "node2:3260"}))
	if p := <-last; p == nil || p.opcode() != opLogout {
		t.Errorf("got % x", []byte(p))
	}
}

// FuzzTarget sends a message before a login and after one. The target must go on serving others.
func FuzzTarget(f *testing.F) {
	for opcode := range byte(opLogout + 1) {
		f.Add([]byte(newPDU(opcode|immediate, flagFinal|1, []byte("SendTargets=\x00"))))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		_, dial := serveDisk(t)
		early, late := dial("node1"), dial("node1")
		late.login(toFullFeature, assisted)
		for _, c := range []raw{early, late} {
			_ = c.Send(message) // it may end the connection
		}
		late.ping(0)
		if r := dial("node3").ask(newPDU(opLogin|immediate, toFullFeature, []byte("InitiatorName=a\x00SessionType=Discovery\x00"))); r.get(loginStatus) != 0 {
			t.Errorf("a later login has status %#x", r.get(loginStatus))
		}
	})
}
