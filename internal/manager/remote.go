package manager

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/transport"
)

// A manager that runs as a program takes commands in band: JSON in an RMPP message of the
// class that carries replication. Anyone can send that class, so a command must show a
// ticket, which is given only on QP0 and to a holder of the M_Key. A guest has no QP0.
const (
	commandVersion = 2
	// ticketModifier, in a Get(SMInfo), asks for the ticket after the SMInfo.
	ticketModifier = 0x534942
)

// A Command is a request to a manager. The zero Command asks for its Status. Its JSON form is sent.
type Command struct {
	// Follow, unless nil, is given to Manager.Follow.
	Follow *Changes `json:"follow,omitempty"`
	Sweep  bool     `json:"sweep,omitempty"`
	// Describe asks for all of the View, and not its Status alone.
	Describe bool `json:"describe,omitempty"`
}

// A View is a copy of what a manager knows. Its JSON form is sent.
type View struct {
	Status     Status
	Changes    Changes
	Partitions policy.Partitions
	// Holders goes with Partitions, by position.
	Holders []Holders
	Members []policy.Member
	Groups  []admin.Group
}

// Holders are the end ports whose tables have each key of a partition.
type Holders struct{ Full, Limited []wire.GUID }

// Execute follows a command, and describes the manager as it then is.
func (m *Manager) Execute(c Command) (v View) {
	if c.Follow != nil {
		m.Follow(*c.Follow)
	}
	if c.Sweep {
		m.Sweep(true)
	}
	if v.Status = m.Status(); c.Describe && m.state == mad.SMMaster {
		v.Changes, _ = StoredChanges(&m.store) // loadChanges has warned of a bad record
		v.Partitions, v.Members, v.Groups = m.partitions, m.Members(), m.Groups()
		for _, p := range m.partitions {
			v.Holders = append(v.Holders, m.holders(p.PKey))
		}
	}
	return v
}

// A commandHeader comes before the JSON of a command or of its answer.
type commandHeader struct {
	version uint8
	length  uint32
	ticket  uint64
}

func (h *commandHeader) Fields(c *mad.Codec) {
	mad.Uint(c, &h.version, 32)
	mad.Uint(c, &h.length, 32)
	mad.Uint(c, &h.ticket, 64)
}

type answer struct {
	View
	Error string
}

// TicketRequest returns the SMP that asks the manager at the sender's own port for its ticket.
func TicketRequest(mkey uint64) mad.MAD {
	smp := mad.New(mad.ClassSMDirected, mad.MethodGet, mad.AttrSMInfo, ticketModifier)
	smp.SetKey(mkey)
	smp.SetPath(nil)
	return smp
}

// ParseTicket reads the response to TicketRequest. A manager that takes no commands gives 0.
func ParseTicket(response mad.MAD) (info mad.SMInfo, ticket uint64) {
	var t keyedInfo
	mad.Decode(response.Data(), &t)
	return t.SMInfo, t.secret
}

// Request returns the message that carries the command.
func (c Command) Request(ticket uint64) mad.MAD { return packJSON(mad.MethodSet, ticket, c) }

// ParseAnswer reads the response to a Request.
func ParseAnswer(response mad.MAD) (View, error) {
	var a answer
	if _, err := unpackJSON(response, &a); err != nil {
		return View{}, err
	}
	if a.Error != "" {
		return a.View, errors.New(a.Error)
	}
	if len(a.Holders) != len(a.Partitions) {
		return View{}, errors.New("the manager's answer contradicts itself")
	}
	return a.View, nil
}

func packJSON(method mad.Method, ticket uint64, value any) mad.MAD {
	text, _ := json.Marshal(value) // commands and answers hold nothing that JSON refuses
	return vendorMessage(method, attrCommand, &commandHeader{commandVersion, uint32(len(text)), ticket}, text)
}

func unpackJSON(message mad.MAD, value any) (ticket uint64, err error) {
	var h commandHeader
	data := message.Data()
	mad.Decode(data, &h)
	body := data[min(mad.SizeOf(&h), len(data)):]
	if h.version != commandVersion || uint64(h.length) > uint64(len(body)) {
		return 0, fmt.Errorf("the message is cut short, or is not of version %d; run the same softib on both sides", commandVersion)
	}
	return h.ticket, json.Unmarshal(body[:h.length], value)
}

func (m *Manager) receiveCommand(from *transport.Address, message mad.MAD) {
	var c Command
	var a answer
	ticket, err := unpackJSON(message, &c)
	switch {
	case err != nil:
	case ticket == 0 || ticket != m.opts.Ticket:
		err = errors.New("the command does not have this manager's ticket")
	default:
		a.View = m.Execute(c)
	}
	if err != nil {
		a.Error = err.Error()
	}
	response := packJSON(mad.MethodGetResp, 0, a)
	response.SetTID(message.TID())
	m.port.Send(from, response)
}
