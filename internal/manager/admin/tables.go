package admin

import (
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
)

// The manager keeps no copy of most per-port tables, so these queries read them from the
// nodes. The limits keep a few clients from filling the management lane.
const (
	maxReads   = 1 << 17
	maxReading = 8
)

// A reading is a query's records, whose tables have yet to be read.
type reading struct {
	*query
	records []mad.Attribute
	reads   []Read
}

// want plans to read the table of a record.
func (r *reading) want(record mad.Attribute, read Read) {
	if len(r.reads) <= maxReads {
		r.records, r.reads = append(r.records, record), append(r.reads, read)
	}
}

// allows reports whether a value passes one component of the request.
func allows[T comparable](q *query, component uint64, want, value T) bool {
	return !q.has(component) || want == value
}

func (r *reading) finish() {
	a := r.admin
	switch {
	case len(r.reads) > maxReads:
		r.fail(mad.StatusSANoResources)
		return
	case a.reading >= maxReading:
		r.fail(mad.StatusBusy)
		return
	}
	a.reading++
	a.Manager.Read(r.reads, func(ok bool) {
		if a.reading--; !ok {
			r.fail(mad.StatusSANoResources)
			return
		}
		for _, record := range r.records {
			r.offer(record)
		}
		r.answer()
	})
}

func blocksOf(entries, perBlock int) int { return (entries + perBlock - 1) / perBlock }

// findPKeyBlocks is for trusted requests only, because the tables show all partitions.
func (a *Admin) findPKeyBlocks(q *query) {
	if !q.trusted {
		q.fail(mad.StatusSAInvalidRequest)
		return
	}
	var want mad.PKeyTableRecord
	q.decode(&want, byLID|byThird)
	r := reading{query: q}
	for end := range q.ends(byLID, want.LID) {
		for p := range end.Ports {
			for block := range uint16(blocksOf(p.PKeyCapacity(), len(want.Table))) {
				if allows(q, bySecond, want.Block, block) && (p.Node.Switch == nil || allows(q, byThird, want.Port, p.Number)) {
					record := &mad.PKeyTableRecord{LID: end.LID, Block: block, Port: p.Number}
					r.want(record, Read{p, mad.AttrPKeyTable, p.PKeyModifier(int(block)), &record.Table})
				}
			}
		}
	}
	r.finish()
}

func (a *Admin) findLaneMaps(q *query) {
	var want mad.SLToVLRecord
	q.decode(&want, byLID|bySecond|byThird)
	r := reading{query: q}
	for end := range q.ends(byLID, want.LID) {
		for out := range end.Ports {
			if out.HasSLToVL() {
				r.wantLaneMaps(out, &want)
			}
		}
	}
	r.finish()
}

func (r *reading) wantLaneMaps(out *subnet.Port, want *mad.SLToVLRecord) {
	if out.Node.Switch == nil {
		record := &mad.SLToVLRecord{LID: out.LID}
		r.want(record, Read{out, mad.AttrSLToVLTable, 0, &record.Table})
		return
	}
	if len(r.reads) > maxReads || !allows(r.query, byThird, want.Out, out.Number) {
		return
	}
	for in := range out.End().Ports {
		if allows(r.query, bySecond, want.In, in.Number) {
			record := &mad.SLToVLRecord{LID: out.End().LID, In: in.Number, Out: out.Number}
			r.want(record, Read{out, mad.AttrSLToVLTable, mad.SLToVLModifier(int(in.Number), int(out.Number)), &record.Table})
		}
	}
}

func (a *Admin) findArbitration(q *query) {
	var want mad.VLArbitrationRecord
	q.decode(&want, byLID|bySecond)
	r := reading{query: q}
	for end := range q.ends(byLID, want.LID) {
		for p := range end.Ports {
			low, high, size := int(p.Info.VLArbitrationLowCap), int(p.Info.VLArbitrationHighCap), len(want.Table)
			for i, exists := range [...]bool{low > 0, low > size, high > 0, high > size} {
				block := mad.VLArbitrationLow + i
				if p.Node.Switch != nil && !allows(q, bySecond, want.Port, p.Number) || !allows(q, byThird, want.Block, uint8(block)) {
					continue
				}
				record := &mad.VLArbitrationRecord{LID: end.LID, Port: p.Number, Block: uint8(block)}
				if exists {
					r.want(record, Read{p, mad.AttrVLArbitrationTable, mad.VLArbitrationModifier(int(p.Number), block), &record.Table})
				} else if q.has(byLID | byThird) {
					r.records = append(r.records, record) // a block that is asked for by name is empty, not missing
				}
			}
		}
	}
	r.finish()
}
