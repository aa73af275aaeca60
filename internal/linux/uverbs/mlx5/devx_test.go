//go:build linux

package mlx5

import (
	"errors"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
	ut "github.com/softib/softib/internal/linux/uverbs/uverbstest"
)

// A devxProgram makes its queues as UCX does, all in one UMEM.
type devxProgram struct {
	*program
	memory, in, out []byte
	umem            uint32
}

// These are offsets in the UMEM. Each ring is followed by its record.
const cqAt, rmpAt, qpAt, recordAfter, umemSize = 0, 0x2000, 0x4000, 0x1000, 0x6000

func newDEVXProgram(t testing.TB) *devxProgram {
	p := &devxProgram{program: newProgram(t, false), memory: ut.Mapped(t, umemSize), in: ut.Mapped(t, pageSize), out: ut.Mapped(t, maxAnswer)}
	var err error
	p.umem, err = p.ioctl(method{abi.MLX5_IB_OBJECT_DEVX_UMEM, abi.MLX5_IB_METHOD_DEVX_UMEM_REG},
		abi.UverbsAttr{}, abi.UverbsAttr{Data: ut.AddressOf(p.memory)}, abi.UverbsAttr{Data: umemSize})
	ut.Must(t, err)
	return p
}

// ioctl numbers the attributes as DEVX does, and returns the handle in the first.
func (p *devxProgram) ioctl(m method, attrs ...abi.UverbsAttr) (handle uint32, err error) {
	message := p.Scratch[:unsafe.Sizeof(abi.UverbsIoctlHdr{})]
	first := uverbs.View[abi.UverbsAttr](p.Scratch[len(message):])
	for i, attr := range attrs {
		attr.AttrID = 0x1000 + uint16(i)
		message = append(message, abi.Bytes(&attr)...)
	}
	*uverbs.View[abi.UverbsIoctlHdr](message) = abi.UverbsIoctlHdr{Length: uint16(len(message)), ObjectID: m[0], MethodID: m[1], NumAttrs: uint16(len(attrs))}
	_, err = p.Device.Ioctl(p.Call, abi.RDMA_VERBS_IOCTL, ut.AddressOf(message))
	return uint32(first.Data), err
}

// A made is an object's handle and its number.
type made struct{ handle, number uint32 }

func (p *devxProgram) send(m method, handle uint32, in mailbox) (made, error) {
	attrs := []abi.UverbsAttr{{Data: uint64(handle)}, {Len: uint16(copy(p.in, in)), Data: ut.AddressOf(p.in)}, {Len: maxAnswer, Data: ut.AddressOf(p.out)}}
	if m == methodGeneral {
		attrs = attrs[1:]
	}
	handle, err := p.ioctl(m, attrs...)
	return made{handle, mailbox(p.out).get32(objectNumber)}, err
}

func (p *devxProgram) must(m method, handle uint32, in mailbox) made {
	p.T.Helper()
	o, err := p.send(m, handle, in)
	if err != nil {
		p.T.Fatalf("%v: %v", err, p.Adapter.Env.Why.Events())
	}
	return o
}

func (p *devxProgram) destroy(o made) error {
	_, err := p.ioctl(method{abi.MLX5_IB_OBJECT_DEVX_OBJ, abi.MLX5_IB_METHOD_DEVX_OBJ_DESTROY}, abi.UverbsAttr{Data: uint64(o.handle)})
	return err
}

// command returns a mailbox with some fields of its own, and some of the context at an offset.
func command(opcode uint64, own values, at int, context values) mailbox {
	m := make(mailbox, longMailbox)
	m.set(commandOpcode, opcode)
	m.setAll(own)
	m.part(at).setAll(context)
	return m
}

func (p *devxProgram) cqCommand(logSize uint64) mailbox {
	umem := uint64(p.umem)
	return command(cmdCreateCQ, values{cqc.ringUMEM: umem, cqc.ringOffset: cqAt}, cqc.at,
		values{cqc.logSize: logSize, cqc.overrunIgnore: 1, cqc.dbrUMEM: umem, cqc.dbrAddr: cqAt + recordAfter})
}

func (p *devxProgram) rmpCommand() mailbox {
	umem := uint64(p.umem)
	return command(cmdCreateRMP, nil, rmpc.at, values{
		rmpc.kind: rmpCyclic, rmpc.pd: uint64(p.PD), rmpc.logSize: 4, rmpc.logStride: 5,
		rmpc.ringUMEM: umem, rmpc.ringOffset: rmpAt, rmpc.dbrUMEM: umem, rmpc.dbrAddr: rmpAt + recordAfter,
	})
}

func (p *devxProgram) qpCommand(cq, rmp made) mailbox {
	umem := uint64(p.umem)
	return command(cmdCreateQP, values{qpc.ringUMEM: umem, qpc.ringOffset: qpAt + recvSize}, qpc.at, values{
		qpc.pd: uint64(p.PD), qpc.logSQSize: log2(sendBlocks), qpc.sendCQ: uint64(cq.number), qpc.recvCQ: uint64(cq.number),
		qpc.rqType: rqShared, qpc.srq: uint64(rmp.number), qpc.dbrUMEM: umem, qpc.dbrAddr: qpAt + recordAfter,
	})
}

// keyCommand gives the program's buffer the address 0.
func (p *devxProgram) keyCommand() mailbox {
	return append(command(cmdCreateMkey, values{mkc.actualListLength: 1}, mkc.at, values{
		mkc.modeLow: modeKSM, mkc.pd: uint64(p.PD), mkc.length: ut.BufferSize, mkc.logEntitySize: 31, mkc.rights[adapter.RemoteAtomic]: 1,
	}), p.pointer(0, 0)...)
}

// transitionCommand has a context for any step of connecting a QP to itself.
func transitionCommand(opcode uint64, qp made) mailbox {
	m := command(opcode, values{objectNumber: uint64(qp.number)}, qpc.at,
		values{qpc.mtu: 3, qpc.remoteQP: uint64(qp.number), qpc.logReads: 2, qpc.rights[adapter.RemoteAtomic]: 1})
	m.part(qpc.at + qpc.pathAt).setAll(values{ads.port: 1, ads.dlid: ut.OwnLID})
	return m
}

// connect makes a CQ of 4 slots, an RMP, and a QP that is connected to itself.
func (p *devxProgram) connect() (cq, rmp, qp made, e *end) {
	cq, rmp = p.must(methodCreate, 0, p.cqCommand(2)), p.must(methodCreate, 0, p.rmpCommand())
	qp = p.must(methodCreate, 0, p.qpCommand(cq, rmp))
	for _, opcode := range []uint64{cmdRst2Init, cmdInit2RTR, cmdRTR2RTS} {
		p.must(methodModify, qp.handle, transitionCommand(opcode, qp))
	}
	return cq, rmp, qp, &end{queuePair: p.qps[qp.number], memory: p.memory[qpAt : qpAt+recvSize+sendBlocks*blockSize], record: p.memory[qpAt+recordAfter:]}
}

func TestACQThatIgnoresOverrunsGoesRoundItsRing(t *testing.T) {
	p := newDEVXProgram(t)
	_, _, _, e := p.connect()
	for i := range 10 {
		copy(p.memory[rmpAt+(2*i+1)*segmentSize:], p.pointer(i, 1))
		be.PutUint32(p.memory[rmpAt+recordAfter:], uint32(i+1))
		p.post(e, opSend, inline(string(rune('a'+i))))
		p.run()
		if cqe := p.memory[cqAt+i%4*cqeSize:]; be.Uint16(cqe[60:]) != uint16(i) || cqe[63] != cqeRecv<<4|byte(i/4%2) {
			t.Fatalf("CQE %d is %x", i, cqe[:cqeSize])
		}
	}
	if got := string(p.Buffer[:10]); got != "abcdefghij" {
		t.Errorf("received %q", got)
	}
}

func TestAMaskedAtomicThroughAKSMKeyUntilItIsDestroyed(t *testing.T) {
	p := newDEVXProgram(t)
	_, _, qp, e := p.connect()
	key := p.must(methodCreate, 0, p.keyCommand())
	add := func() (state uint64) {
		at := int(e.sent) % sendBlocks * blockSize
		p.post(e, opMaskedFetchAdd, slices.Concat(be.AppendUint64(be.AppendUint64(nil, 4), uint64(key.number)<<40), []byte{3: 2, 15: 0}, p.pointer(100, 4)))
		e.memory[recvSize+at] = 8 // the size of the word
		p.run()
		p.must(methodQuery, qp.handle, transitionCommand(cmdQueryQP, qp))
		return mailbox(p.out).part(qpc.at).get(qpc.state)
	}
	copy(p.Buffer, "01234567")
	if state := add(); state != stateNumbers[adapter.RTS] || string(p.Buffer[:8]) != "01236567" || string(p.Buffer[100:104]) != "7654" {
		t.Errorf("state %d, memory %q, result %q: %v", state, p.Buffer[:8], p.Buffer[100:104], p.Adapter.Env.Why.Events())
	}
	ut.Must(t, p.destroy(key))
	if state := add(); state != stateNumbers[adapter.Error] || string(p.Buffer[:8]) != "01236567" {
		t.Errorf("with a destroyed key: state %d, memory %q", state, p.Buffer[:8])
	}
}

func TestDEVXRefusals(t *testing.T) {
	const createDCT, serviceDCI = 0x710, 5
	p := newDEVXProgram(t)
	cq, rmp, qp, _ := p.connect()
	with := func(m mailbox, f field, value uint64) mailbox { m.part(qpc.at).set(f, value); return m }
	for name, c := range map[string]struct {
		method method
		in     mailbox
		want   unix.Errno
	}{
		"a DC target":            {methodCreate, command(createDCT, nil, 0, nil), unix.EOPNOTSUPP},
		"a DC initiator":         {methodCreate, with(p.qpCommand(cq, rmp), qpc.service, serviceDCI), unix.EOPNOTSUPP},
		"tag matching":           {methodCreate, with(p.qpCommand(cq, rmp), qpc.offload, 1), unix.EOPNOTSUPP},
		"a ring past its UMEM":   {methodCreate, p.cqCommand(9), unix.EINVAL},
		"a CQ that is not there": {methodCreate, p.qpCommand(made{number: 99}, rmp), unix.EINVAL},
		"a list that is cut off": {methodCreate, p.keyCommand()[:longMailbox], unix.EINVAL},
		"a short command":        {methodCreate, p.cqCommand(2)[:shortMailbox], unix.EINVAL},
		"the wrong function":     {methodGeneral, p.cqCommand(2), unix.EINVAL},
		"the wrong state":        {methodModify, transitionCommand(cmdRTR2RTS, qp), unix.EINVAL},
		"another QP's number":    {methodModify, transitionCommand(cmd2Err, made{number: qp.number + 1}), unix.EINVAL},
	} {
		if _, err := p.send(c.method, qp.handle, c.in); !errors.Is(err, c.want) || p.out[0] == 0 {
			t.Errorf("%s: got %v and status %d", name, err, p.out[0])
		}
	}
	deregister := func() error {
		_, err := p.ioctl(method{abi.MLX5_IB_OBJECT_DEVX_UMEM, abi.MLX5_IB_METHOD_DEVX_UMEM_DEREG}, abi.UverbsAttr{Data: uint64(p.umem)})
		return err
	}
	for _, err := range []error{p.destroy(cq), p.destroy(rmp), deregister()} {
		if !errors.Is(err, unix.EBUSY) {
			t.Errorf("destroying what a QP uses: got %v", err)
		}
	}
	ut.Must(t, errors.Join(p.destroy(qp), p.destroy(rmp), p.destroy(cq), deregister()))
}

// Each step is seven bytes. The first chooses a valid command or a destruction, and each pair of the others sets a byte of the command.
func FuzzDEVX(f *testing.F) {
	for choice := range byte(16) {
		f.Add([]byte{choice, 0, 0, 0, 0, 0, 0, choice, 0x1C, 0xFF, 0x21, 0xFF, 0x22, 0x7F})
	}
	f.Fuzz(func(t *testing.T, steps []byte) {
		p := newDEVXProgram(t)
		cq, rmp, qp, e := p.connect()
		objects := []made{p.must(methodCreate, 0, p.keyCommand()), qp, rmp, cq}
		commands := []mailbox{p.cqCommand(2), p.rmpCommand(), p.qpCommand(cq, rmp), p.keyCommand(), command(cmdQueryHCACap, nil, 0, nil)}
		for _, opcode := range []uint64{cmdRst2Init, cmdInit2Init, cmdInit2RTR, cmdRTR2RTS, cmdRTS2RTS, cmd2Err, cmd2Rst, cmdQueryQP} {
			commands = append(commands, transitionCommand(opcode, qp))
		}
		for step := range slices.Chunk(steps[:len(steps)/7*7], 7) {
			if choice := int(step[0] & 0xF); choice < len(commands) {
				in := slices.Clone(commands[choice])
				for i := 1; i < len(step); i += 2 {
					in[(int(step[i])+int(step[0]>>4&2)*16)%len(in)] ^= step[i+1]
				}
				if o, err := p.send(firmwareCommands[commands[choice].get(commandOpcode)].method, qp.handle, in); err == nil {
					objects = append(objects, o)
				}
			} else {
				_ = p.destroy(objects[int(step[1])%len(objects)])
			}
			p.post(e, opSend, nil)
			p.run()
		}
		p.LeavesNothing()
	})
}
