package admin

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
	"github.com/softib/softib/internal/manager/transport"
)

// maxRecords is the most that one answer holds. Every port of a full subnet takes a quarter of it.
const maxRecords = 1 << 20

// A query is one request, and the records found for it so far.
type query struct {
	admin     *Admin
	from      transport.Address
	request   mad.MAD
	mask      uint64
	requester *subnet.Port
	// guest is nil unless the request comes from a virtual function of the requester.
	guest   *guest
	trusted bool

	filter mad.Filter
	// table is room for the headers, then the records.
	table         mad.MAD
	stride, count int
	// offered also counts the records that did not pass the filter.
	offered int
}

func newQuery(a *Admin, from *transport.Address, m mad.MAD) *query {
	request := make(mad.MAD, max(len(m), mad.Size))
	copy(request, m)
	q := &query{
		admin: a, from: *from, request: request, mask: request.ComponentMask(), requester: a.Net.ByLID(from.LID),
		trusted: request.SMKey() != 0 && request.SMKey() == a.Policy.SAKey,
		table:   make(mad.MAD, mad.SAHeaderSize, mad.Size),
	}
	q.identify()
	return q
}

// has reports whether the request gives all of some components.
func (q *query) has(components uint64) bool { return q.mask&components == components }

// decode reads the request's record. Records that are offered must then equal it in each
// component that the request gives, but for those that the caller tests itself.
func (q *query) decode(record mad.Attribute, except uint64) {
	mad.Decode(q.request.Data(), record)
	q.filter = mad.NewFilter(record, q.mask&^except)
}

// sees reports whether the requester may know of an end port.
func (q *query) sees(p *subnet.Port) bool { return q.trusted || p == q.requester || q.keys().Sees(p) }

// inPartition reports whether the requester may know of what belongs to a partition.
func (q *query) inPartition(key wire.PKey) bool { return q.trusted || q.keys().PKey(key) != 0 }

// ends yields the end ports that the requester may know of: all, or the one with a LID if
// the request gives its component.
func (q *query) ends(component uint64, lid wire.LID) func(func(*subnet.Port) bool) {
	ends := q.admin.Net.Ends
	if q.has(component) {
		ends = []*subnet.Port{q.admin.Net.ByLID(lid)}
	}
	return func(yield func(*subnet.Port) bool) {
		for _, p := range ends {
			if p != nil && p.LID != 0 && q.sees(p) && (q.count > maxRecords || !yield(p)) {
				return
			}
		}
	}
}

// answerFromEnds lets find offer the records of each end port that ends yields, and then answers.
// A long table is made in pieces, between which the port's other work runs. Each unfinished table takes
// memory, so while more than maxUnfinished are under way they are finished without a pause.
func (q *query) answerFromEnds(lid wire.LID, find func(*subnet.Port)) {
	const recordsInAPiece, maxUnfinished = 1024, 4
	a, ends := q.admin, slices.Collect(q.ends(byLID, lid))
	rest := new(clock.Timer)
	rest.Fire = func() {
		for start := q.offered; len(ends) > 0 && q.count <= maxRecords && !a.closed; ends = ends[1:] {
			if q.offered-start >= recordsInAPiece && a.unfinished <= maxUnfinished {
				a.clock.After(rest, clock.Nanosecond)
				return
			}
			find(ends[0])
		}
		a.unfinished--
		q.answer()
	}
	a.unfinished++
	rest.Fire()
}

// offer adds a record if it passes the filter.
func (q *query) offer(record mad.Attribute) {
	q.offered++
	if end := len(q.table); !q.filter.Matches(q.add(record)) {
		q.table, q.count = q.table[:end], q.count-1
	}
}

// add adds a record, and returns its bytes.
func (q *query) add(record mad.Attribute) []byte {
	if q.stride == 0 {
		q.table.SetRecordStride(mad.SizeOf(record))
		q.stride = q.table.RecordStride()
	}
	end := len(q.table)
	if end+q.stride > cap(q.table) {
		q.table = slices.Grow(q.table, max(end, q.stride)) // Go would add only a quarter, and copy a long table many times
	}
	q.table = q.table[:end+q.stride]
	clear(q.table[end:])
	mad.Encode(q.table[end:], record)
	q.count++
	return q.table[end:]
}

func (q *query) wantsTable() bool {
	return q.request.Method() == mad.MethodGetTable || q.request.Method() == mad.MethodGetMulti
}

// answer sends the records: a table of any length, or else exactly one.
func (q *query) answer() {
	switch {
	case q.count > maxRecords:
		q.fail(mad.StatusSANoResources)
	case q.wantsTable():
		q.send(mad.StatusOK, mad.RMPP{Version: mad.RMPPVersion, Type: mad.RMPPData, Active: true})
	case q.count == 0:
		q.fail(mad.StatusSANoRecords)
	case q.count > 1:
		q.fail(mad.StatusSATooManyRecords)
	default:
		q.send(mad.StatusOK, mad.RMPP{})
	}
}

// fail answers with a status, and the request's own record.
// A table with no records is no failure.
func (q *query) fail(status mad.Status) {
	if status == mad.StatusSANoRecords && q.wantsTable() {
		q.answer()
		return
	}
	q.table, q.stride = slices.Clone(q.request[:mad.Size]), 0
	q.send(status, mad.RMPP{})
}

func (q *query) send(status mad.Status, rmpp mad.RMPP) {
	if q.admin.closed {
		return
	}
	m := q.table
	copy(m, q.request[:mad.SAHeaderSize])
	if m.Attr() == mad.AttrMultiPathRecord && status == mad.StatusOK {
		m.SetAttr(mad.AttrPathRecord)
	}
	m.MakeResponse(status)
	m.SetRMPP(rmpp)
	m.SetSMKey(0)
	m.SetRecordStride(q.stride)
	q.admin.Port.Send(&q.from, m)
}

// confirm answers with a record, once the change that it stands for is safe and in effect.
func (q *query) confirm(record mad.Attribute) {
	q.add(record)
	q.admin.commit(q.answer)
}

func (a *Admin) commit(done func()) { a.Manager.Commit(a.TakeChanges(), done) }
