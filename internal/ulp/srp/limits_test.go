package srp

import (
	"sync/atomic"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/internal/ulp/scsi"
)

func TestLimitOfCommands(t *testing.T) {
	most, gate := limitstest.Most("Commands under way", "128"), make(chan struct{})
	var arrived atomic.Int32
	_, dial := start(t, func(*scsi.Command) scsi.Result {
		arrived.Add(1)
		<-gate
		return scsi.Result{}
	})
	s := dial(1).(*session)
	if len(s.credits) != most {
		t.Errorf("the target grants %d credits", len(s.credits))
	}
	// An initiator that ignores its credits loses the connection.
	for tag := range most + 1 {
		_ = s.Send(encode(commandSize, &command{header: header{Type: typeCommand, Tag: uint64(tag)}})) // the last may fail
	}
	<-s.Context().Done()
	close(gate)
	if int(arrived.Load()) > most {
		t.Errorf("%d commands have run", arrived.Load())
	}
}

func TestLimitOfDescriptors(t *testing.T) {
	limitstest.Boundary(t, limitstest.Most("Descriptors of one SRP buffer", "256"), "limit of 256 descriptors", func(n int) error {
		indirect := make([]byte, indirectSize)
		be.PutUint32(indirect[descriptorSize-4:], uint32(n*descriptorSize))
		_, err := new(buffer).parse(indirect, formatIndirect, 0)
		return err
	})
}
