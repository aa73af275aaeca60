//go:build linux

package nldev

import (
	"cmp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
)

// The kinds of resource, in the order of Linux's summary.
const (
	pdKind = iota
	cqKind
	qpKind
	cmKind
	mrKind
	contextKind
	srqKind
)

// A kind has the command that lists one kind of resource, and the attributes of its table, of an entry, and of an entry's number.
type kind struct {
	name                          string
	command, table, entry, number uint16
}

var kinds = [...]kind{
	pdKind:      {"pd", abi.RDMA_NLDEV_CMD_RES_PD_GET, abi.RDMA_NLDEV_ATTR_RES_PD, abi.RDMA_NLDEV_ATTR_RES_PD_ENTRY, abi.RDMA_NLDEV_ATTR_RES_PDN},
	cqKind:      {"cq", abi.RDMA_NLDEV_CMD_RES_CQ_GET, abi.RDMA_NLDEV_ATTR_RES_CQ, abi.RDMA_NLDEV_ATTR_RES_CQ_ENTRY, abi.RDMA_NLDEV_ATTR_RES_CQN},
	qpKind:      {"qp", abi.RDMA_NLDEV_CMD_RES_QP_GET, abi.RDMA_NLDEV_ATTR_RES_QP, abi.RDMA_NLDEV_ATTR_RES_QP_ENTRY, abi.RDMA_NLDEV_ATTR_RES_LQPN},
	cmKind:      {"cm_id", abi.RDMA_NLDEV_CMD_RES_CM_ID_GET, abi.RDMA_NLDEV_ATTR_RES_CM_ID, abi.RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY, abi.RDMA_NLDEV_ATTR_RES_CM_IDN},
	mrKind:      {"mr", abi.RDMA_NLDEV_CMD_RES_MR_GET, abi.RDMA_NLDEV_ATTR_RES_MR, abi.RDMA_NLDEV_ATTR_RES_MR_ENTRY, abi.RDMA_NLDEV_ATTR_RES_MRN},
	contextKind: {"ctx", abi.RDMA_NLDEV_CMD_RES_CTX_GET, abi.RDMA_NLDEV_ATTR_RES_CTX, abi.RDMA_NLDEV_ATTR_RES_CTX_ENTRY, abi.RDMA_NLDEV_ATTR_RES_CTXN},
	srqKind:     {"srq", abi.RDMA_NLDEV_CMD_RES_SRQ_GET, abi.RDMA_NLDEV_ATTR_RES_SRQ, abi.RDMA_NLDEV_ATTR_RES_SRQ_ENTRY, abi.RDMA_NLDEV_ATTR_RES_SRQN},
}

// An Owner is a process, and the context through which it made a resource.
type Owner struct {
	Pid int
	// Context is any pointer that stands for it.
	Context any
}

// A Connection is an rdma_cm_id.
type Connection struct {
	// ID is any pointer that stands for it.
	ID        any
	Pid, Port int
	Space     uint32
	// State is a value of Linux's enum rdma_cm_state. QP is 0 if there is none.
	State, QPType uint8
	QP            uint32
	Src, Dst      abi.SockaddrStorage
}

// A resource is an object that a program has made. Its details are put together only if they
// are asked for, and without the fabric's lock.
type resource struct {
	object    any
	pid, port int
	details   func() attributes
}

// Resources collects those of one adapter. Keys and addresses of regions are left out, as Linux leaves them out for an ordinary user.
type Resources struct {
	device *Device
	byKind [len(kinds)][]resource
	// owners has the process of each domain.
	owners map[*adapter.PD]int
	// srqUsers has the numbers of the QPs that use each SRQ.
	srqUsers map[*adapter.SRQ][]uint32
}

func (all *Resources) add(kind int, r resource) { all.byKind[kind] = append(all.byKind[kind], r) }

// numberOf returns the attribute that has an object's number.
func (all *Resources) numberOf(kind int, object any) attribute {
	if qp, ok := object.(*adapter.QP); ok {
		return attribute{kinds[kind].number, uint32(qp.Number())}
	}
	return attribute{kinds[kind].number, all.device.numbers.of(kind, object)}
}

// AddContext adds an open device.
func (all *Resources) AddContext(o Owner) {
	all.add(contextKind, resource{o.Context, o.Pid, 0, func() attributes { return nil }})
}

// AddPD adds a protection domain, and makes its QPs the owner's.
func (all *Resources) AddPD(o Owner, pd *adapter.PD) {
	all.owners[pd] = o.Pid
	users := uint64(pd.Users())
	all.add(pdKind, resource{pd, o.Pid, 0, func() attributes {
		return attributes{{abi.RDMA_NLDEV_ATTR_RES_USECNT, users}, all.numberOf(contextKind, o.Context)}
	}})
}

// AddCQ adds a CQ with room for so many entries.
func (all *Resources) AddCQ(o Owner, cq *adapter.CQ, entries int) {
	users := uint64(cq.Users())
	all.add(cqKind, resource{cq, o.Pid, 0, func() attributes {
		return attributes{
			{abi.RDMA_NLDEV_ATTR_RES_CQE, uint32(entries)}, {abi.RDMA_NLDEV_ATTR_RES_USECNT, users}, all.numberOf(contextKind, o.Context),
		}
	}})
}

// AddRegion adds a memory region.
func (all *Resources) AddRegion(o Owner, r *adapter.Region) {
	length, pd := r.Memory().Len, r.Domain()
	all.add(mrKind, resource{r, o.Pid, 0, func() attributes {
		return attributes{{abi.RDMA_NLDEV_ATTR_RES_MRLEN, length}, all.numberOf(pdKind, pd)}
	}})
}

// AddSRQ adds a shared receive queue.
func (all *Resources) AddSRQ(o Owner, s *adapter.SRQ) {
	const basic, xrc uint8 = 0, 1
	all.add(srqKind, resource{s, o.Pid, 0, func() attributes {
		kind := basic
		if s.IsXRC() {
			kind = xrc
		}
		return attributes{{abi.RDMA_NLDEV_ATTR_RES_TYPE, kind}, all.numberOf(pdKind, s.Domain()), {abi.RDMA_NLDEV_ATTR_RES_QP, ranges(all.srqUsers[s])}}
	}})
}

// ranges returns a table of the first runs of consecutive QP numbers, as many as fit in an entry.
func ranges(qps []uint32) (table attributes) {
	const most = 12
	for slices.Sort(qps); len(qps) > 0 && len(table) < most; {
		n := 1
		for n < len(qps) && qps[n] == qps[n-1]+1 {
			n++
		}
		run := attributes{{abi.RDMA_NLDEV_ATTR_MIN_RANGE, qps[0]}, {abi.RDMA_NLDEV_ATTR_MAX_RANGE, qps[n-1]}}
		if n == 1 {
			run = attributes{{abi.RDMA_NLDEV_ATTR_RES_LQPN, qps[0]}}
		}
		table, qps = append(table, attribute{abi.RDMA_NLDEV_ATTR_RES_QP_ENTRY, run}), qps[n:]
	}
	return table
}

// AddConnection adds an rdma_cm_id.
func (all *Resources) AddConnection(c Connection) {
	all.add(cmKind, resource{c.ID, c.Pid, c.Port, func() attributes {
		list := attributes{{abi.RDMA_NLDEV_ATTR_RES_PS, c.Space}, {abi.RDMA_NLDEV_ATTR_RES_STATE, c.State}}
		if c.QP != 0 {
			list = append(list, attribute{abi.RDMA_NLDEV_ATTR_RES_LQPN, c.QP}, attribute{abi.RDMA_NLDEV_ATTR_RES_TYPE, c.QPType})
		}
		for _, a := range []attribute{{abi.RDMA_NLDEV_ATTR_RES_SRC_ADDR, c.Src}, {abi.RDMA_NLDEV_ATTR_RES_DST_ADDR, c.Dst}} {
			if a.value != (abi.SockaddrStorage{}) {
				list = append(list, a)
			}
		}
		return list
	}})
}

func (all *Resources) addQP(qp *adapter.QP) {
	pid, attr := all.owners[qp.Domain()], qp.Query()
	if s := qp.SharedQueue(); s != nil {
		all.srqUsers[s] = append(all.srqUsers[s], uint32(qp.Number()))
	}
	all.add(qpKind, resource{qp, pid, attr.Path.Port, func() attributes {
		list := attributes{
			{abi.RDMA_NLDEV_ATTR_RES_TYPE, uint8(qp.Type())}, {abi.RDMA_NLDEV_ATTR_RES_STATE, uint8(attr.State)},
			{abi.RDMA_NLDEV_ATTR_RES_SQ_PSN, uint32(attr.SendPSN)},
		}
		if qp.Type() != adapter.UD {
			list = append(list, attributes{
				{abi.RDMA_NLDEV_ATTR_RES_RQPN, uint32(attr.DestQP)}, {abi.RDMA_NLDEV_ATTR_RES_RQ_PSN, uint32(attr.RecvPSN)},
				{abi.RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, uint8(attr.Migration)},
			}...)
		}
		if pid != 0 {
			list = append(list, all.numberOf(pdKind, qp.Domain()))
		}
		return list
	}})
}

func (h *Host) resources(d *Device) *Resources {
	all := &Resources{device: d, owners: map[*adapter.PD]int{}, srqUsers: map[*adapter.SRQ][]uint32{}}
	h.Fabric.Do(func() {
		for _, list := range h.Drivers {
			list(d.Adapter, all)
		}
		for qp := range d.QPs() {
			all.addQP(qp)
		}
	})
	slices.SortFunc(all.byKind[qpKind], func(a, b resource) int {
		return cmp.Compare(a.object.(*adapter.QP).Number(), b.object.(*adapter.QP).Number())
	})
	d.numbers.keepOnly(all)
	return all
}

func (h *Host) summarise(d *Device) attributes {
	var table attributes
	for kind, list := range h.resources(d).byKind {
		table = append(table, attribute{abi.RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY, attributes{
			{abi.RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, kinds[kind].name}, {abi.RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, uint64(len(list))},
		}})
	}
	return attributes{{abi.RDMA_NLDEV_ATTR_RES_SUMMARY, table}}
}

// perMessage is how many entries fit in a datagram: the longest is under 360 bytes.
const perMessage = 10

// list gives a dump a table of all resources of a kind, and another request the one whose number it has.
func (h *Host) list(r *request, kind int) (replies []attributes, err error) {
	d, err := h.device(r)
	if err != nil {
		return nil, err
	}
	port, _ := r.number(abi.RDMA_NLDEV_ATTR_PORT_INDEX)
	wanted, named := r.number(kinds[kind].number)
	all := h.resources(d)
	var table attributes
	for _, found := range all.byKind[kind] {
		number := all.numberOf(kind, found.object)
		switch {
		case port != 0 && (kind == qpKind || kind == cmKind) && uint32(found.port) != port:
		case r.dump:
			table = append(table, attribute{kinds[kind].entry, found.describe(number)})
		case named && number.value == wanted:
			return []attributes{d.reply(found.describe(number)...)}, nil
		}
	}
	if !r.dump {
		return nil, unix.ENOENT
	}
	for entries := range slices.Chunk(table, perMessage) {
		replies = append(replies, d.reply(attribute{kinds[kind].table, entries}))
	}
	return replies, nil
}

// describe names softib as the owner of what no process has made, such as the QPs of IPoIB.
func (r *resource) describe(number attribute) attributes {
	list := append(r.details(), number)
	if r.port != 0 {
		list = append(list, attribute{abi.RDMA_NLDEV_ATTR_PORT_INDEX, uint32(r.port)})
	}
	if r.pid == 0 {
		return append(list, attribute{abi.RDMA_NLDEV_ATTR_RES_KERN_NAME, "softib"})
	}
	return append(list, attribute{abi.RDMA_NLDEV_ATTR_RES_PID, uint32(r.pid)})
}

// numbers gives each object a number when it is first listed, which it keeps while it exists.
type numbers struct {
	given map[any]uint32
	next  [len(kinds)]uint32
}

func (n *numbers) of(kind int, object any) uint32 {
	number, ok := n.given[object]
	if !ok {
		number = n.next[kind]
		n.given[object], n.next[kind] = number, number+1
	}
	return number
}

// keepOnly forgets the objects that have been destroyed.
func (n *numbers) keepOnly(all *Resources) {
	old := n.given
	n.given = map[any]uint32{}
	for _, list := range all.byKind {
		for _, r := range list {
			if number, ok := old[r.object]; ok {
				n.given[r.object] = number
			}
		}
	}
}
