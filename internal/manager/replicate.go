package manager

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/transport"
)

// A master sends its store to each standby as RMPP messages of a vendor class: first all of
// it, then the changes. One message to a standby is under way at a time.
//
// Any host can send that class. So a standby makes up a key, gives it to its master alone in
// each poll, and takes only state that comes with it. No response ever holds the key.
const (
	replicationOUI            = 0x001405 // OpenIB
	attrState      mad.AttrID = 0xFF00
	attrCommand    mad.AttrID = 0xFF01

	replicationTimeout = 250 * clock.Millisecond
	replicationRetries = 2
	// replicationTries bounds the fresh starts with a standby that does not answer, until it next polls.
	replicationTries = 3
	// maxReplicaKeys bounds the keys that a manager notes for ports that it has not discovered.
	maxReplicaKeys = 1024
)

// A stateHeader comes before the changes.
type stateHeader struct {
	version uint8
	whole   bool
	// serial counts the messages to one standby.
	serial, length uint32
	master         wire.GUID
	key            uint64
}

func (h *stateHeader) Fields(c *mad.Codec) {
	mad.Uint(c, &h.version, 8)
	c.Bool(&h.whole)
	c.Reserved(55)
	mad.Uint(c, &h.serial, 32)
	mad.Uint(c, &h.length, 32)
	mad.Uint(c, &h.master, 64)
	mad.Uint(c, &h.key, 64)
}

// A feed is the master's end of the replication to one standby.
type feed struct {
	answered bool
	// current says that the standby has, or is being sent, all but backlog.
	current bool
	backlog []state.Change
	serial  uint32
	sending bool
	// failures counts the messages in a row that it did not take.
	failures int
	// restUntil spaces out the tries with one that refuses, as one of another version always will.
	restUntil clock.Time
	flushed   []func()
}

// A replica is a standby's end.
type replica struct {
	complete bool
	master   wire.GUID
	serial   uint32
}

// noteReplicaKey takes the key from a standby's poll.
func (m *Manager) noteReplicaKey(standby wire.GUID, key uint64) {
	if key != 0 && (len(m.replicaKeys) < maxReplicaKeys || m.net.ByGUID(standby) != nil) {
		m.replicaKeys[standby] = key
	}
}

// replicate sends changes to a standby, or the whole store if it is behind. One that has
// given no key, such as OpenSM, is sent nothing.
func (m *Manager) replicate(r *otherManager, changes []state.Change) {
	if r.current {
		r.backlog = append(r.backlog, changes...)
	}
	if r.sending {
		return
	}
	if r.info.State != mad.SMStandby || m.replicaKeys[r.port.GUID] == 0 || r.failures >= replicationTries || r.current && len(r.backlog) == 0 || m.admin == nil {
		flushed := r.flushed
		r.flushed = nil
		for _, done := range flushed {
			done()
		}
		return
	}
	term := m.term
	call := m.port.NewCall(func(response mad.MAD) {
		if r.sending = false; term != m.term {
			return
		}
		if response != nil && response.Status() == mad.StatusOK {
			r.failures = 0
		} else {
			r.current, r.failures = false, r.failures+1
			if response != nil {
				r.restUntil = m.clock.Now() + lastRetry
			}
		}
		m.replicate(r, nil)
	})
	if r.sending = call.Start(m.net.AddressOf(r.port), m.stateMessage(r), replicationTimeout, replicationRetries) == nil; !r.sending {
		r.current, r.failures = false, replicationTries
		m.replicate(r, nil)
	}
}

// catchUp tries again with a standby that was cut off, and has been heard from.
func (m *Manager) catchUp(r *otherManager) {
	if r.failures >= replicationTries && m.clock.Now() >= r.restUntil {
		r.failures = 0
	}
	m.replicate(r, nil)
}

// flush calls done when a standby has all that it is going to take.
func (m *Manager) flush(r *otherManager, done func()) {
	m.commit()
	r.flushed = append(r.flushed, done)
	m.replicate(r, nil)
}

func (m *Manager) stateMessage(r *otherManager) mad.MAD {
	r.serial++
	h := stateHeader{version: state.Version, whole: !r.current, serial: r.serial, master: m.net.Home.GUID, key: m.replicaKeys[r.port.GUID]}
	changes := r.backlog
	if h.whole {
		changes = m.store.Snapshot()
	}
	r.current, r.backlog = true, nil
	var body []byte
	for _, c := range changes {
		body = state.AppendChange(body, c)
	}
	h.length = uint32(len(body))
	return vendorMessage(mad.MethodSet, attrState, &h, body)
}

// vendorMessage returns an RMPP message of the class that softib's managers speak.
func vendorMessage(method mad.Method, attr mad.AttrID, header mad.Attribute, body []byte) mad.MAD {
	message := mad.New(mad.ClassManagers, method, attr, 0)[:mad.ClassManagers.DataOffset()+mad.SizeOf(header)]
	message = append(message, body...)
	message.SetOUI(replicationOUI)
	message.SetRMPP(mad.RMPP{Version: mad.RMPPVersion, Type: mad.RMPPData, Active: true})
	mad.Encode(message.Data(), header)
	return message
}

func (m *Manager) receiveState(from *transport.Address, message mad.MAD) {
	isSet := message.Method() == mad.MethodSet
	if isSet && message.Attr() == attrCommand {
		m.receiveCommand(from, message)
		return
	}
	status := mad.StatusBadValue
	if isSet && message.Attr() == attrState && m.applyState(message.Data()) {
		status = mad.StatusOK
	}
	response := mad.New(mad.ClassManagers, mad.MethodGetResp, message.Attr(), 0)
	response.SetTID(message.TID())
	response.SetOUI(replicationOUI)
	response.SetStatus(status)
	m.port.Send(from, response)
}

// applyState reports whether a message was taken. Changes are taken only in order, after a whole store.
func (m *Manager) applyState(data []byte) bool {
	var h stateHeader
	mad.Decode(data, &h)
	body, r := data[min(mad.SizeOf(&h), len(data)):], &m.replica
	if m.state == mad.SMMaster || h.key == 0 || h.key != m.standby.key || uint64(h.length) > uint64(len(body)) {
		return false
	}
	if h.version != state.Version {
		m.warn("the master sends its state in version %d, and this manager reads version %d", h.version, state.Version)
		return false
	}
	changes, err := state.ParseChanges(body[:h.length])
	switch follows := r.complete && r.master == h.master; {
	case err != nil:
		return false
	case h.whole:
		m.store.Replace(changes)
	case follows && h.serial == r.serial: // the response was lost
	case follows && h.serial == r.serial+1:
		m.store.Apply(changes)
	default:
		r.complete = false
		return false
	}
	*r = replica{complete: true, master: h.master, serial: h.serial}
	m.commit()
	return true
}
