package iser

import (
	"slices"
	"testing"

	"github.com/softib/softib"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/ulp/scsi"
	"github.com/softib/softib/internal/verbstest"
)

func TestDiscoveryShowsOnlyWhatAdmits(t *testing.T) {
	f := softib.ForTest(t, softib.Options{})
	units := scsi.Target{{Disk: new(scsi.Disk), Admits: func(who scsi.Initiator) bool { return who.Name == "iqn.friend" }}}
	defer verbstest.Must(Serve(verbstest.Must(f.Open("node2")), "iqn.disks", units.Login)).Close()
	for name, want := range map[string]pairs{"iqn.friend": {{"TargetName", "iqn.disks"}, {"TargetAddress", "127.1.0.2:3260,1"}}, "iqn.stranger": nil} {
		c := verbstest.Must(rcconn.Dial(t.Context(), verbstest.Must(f.Open("node1")), "tcp", "node2:3260", rcconn.Config{Receives: 1, Size: maxData}))
		ask := func(opcode, flags byte, keys ...pair) pdu {
			verbstest.Check(c.Send(newPDU(opcode|immediate, flags, pairs(keys).bytes())))
			return verbstest.Must(receivePDU(c))
		}
		ask(opLogin, flagTransit|stageOperational<<stageShift|stageFullFeature, pair{"InitiatorName", name}, pair{"SessionType", "Discovery"})
		if got := parsePairs(ask(opText, flagFinal, pair{"SendTargets", "All"}).data()); !slices.Equal(got, want) {
			t.Errorf("%s is told %v", name, got)
		}
		if op := ask(opCommand, flagFinal).opcode(); op != opReject {
			t.Errorf("a command in a discovery session gets opcode %#x", op)
		}
	}
}

func TestNegotiation(t *testing.T) {
	got := negotiate(parsePairs([]byte("HeaderDigest=CRC32C,None\x00AuthMethod=CHAP\x00ImmediateData=Yes\x00MaxConnections=8\x00InitiatorAlias=a\x00X-a=1\x00" +
		"OFMarkInt=1~8\x00TaskReporting=FastAbort,RFC3720\x00MaxBurstLength=511\x00FirstBurstLength=01000\x00RDMAExtensions=Maybe\x00")))
	want := pairs{
		{"HeaderDigest", "None"}, {"AuthMethod", "Reject"}, {"ImmediateData", "No"}, {"MaxConnections", "1"}, {"X-a", "NotUnderstood"},
		{"OFMarkInt", "Reject"}, {"TaskReporting", "RFC3720"}, {"MaxBurstLength", "Reject"}, {"FirstBurstLength", "1000"}, {"RDMAExtensions", "Reject"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func FuzzPDU(f *testing.F) {
	f.Add([]byte(newPDU(opLogin, flagTransit, []byte("MaxBurstLength=512\x00"))))
	f.Fuzz(func(t *testing.T, b []byte) {
		if p, err := parsePDU(b); err == nil {
			answers := negotiate(parsePairs(p.data()))
			if back, err := parsePDU(p.answer(0, answers.bytes())); err != nil || !slices.Equal(parsePairs(back.data()), answers) {
				t.Errorf("the answer does not read back: %v", err)
			}
		}
	})
}
