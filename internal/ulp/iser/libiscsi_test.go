//go:build linux

package iser

import (
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/verbstest"
	"github.com/softib/softib/test/harness"
)

// TestLibiscsiOverTCP runs the tests that libiscsi 1.19's own iSER driver cannot, against any target.
// Its TCP driver can, so a datamover carries its PDUs to the target, as they are.
func TestLibiscsiOverTCP(t *testing.T) {
	harness.Require(t, "iscsi-test-cu")
	t.Parallel()
	_, dial := serveDisk(t)
	l := verbstest.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go (&datamover{tcp: conn, rdma: dial("node1").Conn}).run()
		}
	}()
	tests := "SCSI.Inquiry,SCSI.ModeSense6.Residuals,SCSI.Read10.Async,SCSI.Write10.Async,iSCSI.iSCSIResiduals,iSCSI.iSCSITMF.AbortTaskSimpleAsync"
	if harness.IsLong() {
		tests += ",iSCSI.iSCSIcmdsn" // which waits for timeouts
	}
	output := harness.Command(t, "iscsi-test-cu", "--dataloss", "--fail", "--verbose", "-t", tests, "iscsi://"+l.Addr().String()+"/iqn.disks/0").Output()
	if !strings.Contains(output, "Test: Read16Residuals ...passed") || strings.Contains(output, "\nFAILED") {
		t.Error(output)
	}
}

// A datamover turns the data PDUs of iSCSI over TCP into RDMA.
type datamover struct {
	tcp  net.Conn
	rdma *rcconn.Conn
	// transfers has a *transfer for each task tag.
	transfers sync.Map
}

type transfer struct {
	command pdu
	data    []byte
	memory  rcconn.Exposure
	arrived chan struct{}
}

const (
	opDataOut, opDataIn, opReady      = 0x05, 0x25, 0x31
	bufferOffset, desiredLength  word = iserSize + 40, iserSize + 44
)

// run ignores errors in sending, as the next receive fails too.
func (m *datamover) run() {
	defer m.rdma.Close()
	go m.answer()
	// Commands keep their order, so later ones wait behind a write whose data has not come.
	queue := make(chan *transfer, 4*window)
	defer close(queue)
	go func() {
		for next := range queue {
			select {
			case <-next.arrived:
				_ = m.rdma.Send(next.command)
			case <-m.rdma.Context().Done():
			}
		}
	}()
	for p := m.read(); p != nil; p = m.read() {
		if p.opcode() != opDataOut {
			queue <- m.prepare(p)
		} else if found, ok := m.transfers.Load(p.get(taskTag)); ok {
			if copy(found.(*transfer).data[p.get(bufferOffset):], p.data()); p.flags()&flagFinal != 0 {
				close(found.(*transfer).arrived)
			}
		}
	}
}

func (m *datamover) read() pdu {
	p := newPDU(0, 0, nil)
	if _, err := io.ReadFull(m.tcp, p[iserSize:]); err != nil {
		return nil
	}
	p = append(p, make([]byte, (p.dataLength()+3)&^3)...)
	if _, err := io.ReadFull(m.tcp, p[headerSize:]); err != nil {
		return nil
	}
	return p
}

func (m *datamover) prepare(p pdu) *transfer {
	next := &transfer{command: p, arrived: make(chan struct{})}
	if p.opcode() == opLogin {
		next.command = newPDU(p[iserSize], p.flags(), slices.Concat(p.data(), pairs{assisted}.bytes()))
		copy(next.command[iserSize+8:headerSize], p[iserSize+8:])
	}
	if p.opcode() != opCommand || p.get(expectedLength) == 0 {
		close(next.arrived)
		return next
	}
	next.data = make([]byte, p.get(expectedLength))
	next.memory, _ = m.rdma.Expose(next.data, p.flags()&flagRead != 0)
	if m.transfers.Store(p.get(taskTag), next); p.flags()&flagRead != 0 {
		p.setBuffer(hasReadTag, next.memory.Segment)
		close(next.arrived)
		return next
	}
	p.setBuffer(hasWriteTag, next.memory.Segment)
	ready := aside(opReady, p, nil)
	ready.set(desiredLength, next.memory.Length)
	_, _ = m.tcp.Write(ready[iserSize:])
	return next
}

// aside returns a PDU of the datamover's own for a command. It does not open the command window.
func aside(opcode byte, command pdu, data []byte) pdu {
	p := newPDU(opcode, flagFinal, data)
	p.set(taskTag, command.get(taskTag))
	p.set(expCmdSN, command.get(cmdSN))
	p.set(maxCmdSN, command.get(cmdSN))
	return p
}

func (m *datamover) answer() {
	defer m.tcp.Close()
	for p, err := receivePDU(m.rdma); err == nil; p, err = receivePDU(m.rdma) {
		if found, ok := m.transfers.LoadAndDelete(p.get(taskTag)); ok {
			done := found.(*transfer)
			if done.memory.Withdraw(); p.flags()&flagUnderflow != 0 {
				done.data = done.data[:len(done.data)-int(p.get(residualCount))]
			}
			if done.command.flags()&flagRead != 0 && len(done.data) > 0 {
				_, _ = m.tcp.Write(aside(opDataIn, done.command, done.data)[iserSize:])
			}
		}
		_, _ = m.tcp.Write(p[iserSize:])
	}
}
