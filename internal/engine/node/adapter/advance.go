package adapter

// Advance takes a QP through each state after its own, up to INIT, RTR or RTS. Each step takes
// from attr what the architecture requires of it, and those of optional that it allows.
// It is for softib's own users of an adapter: a program names each step itself.
func (qp *QP) Advance(to State, attr QPAttr, optional AttrMask) error {
	return advance(qp.Modify, qp.Type(), qp.State(), to, attr, optional)
}

// Advance is as for an RC QP.
func (e *EEC) Advance(to State, attr QPAttr) error {
	return advance(e.Modify, RC, e.Query().State, to, attr, 0)
}

func advance(modify func(*QPAttr, AttrMask) error, kind QPType, from, to State, attr QPAttr, optional AttrMask) error {
	for ; from < to; from++ {
		attr.State = from + 1
		step, _ := ruleFor(kind, from, attr.State) // modify refuses a step that has no rule
		if err := modify(&attr, AttrState|step.required|step.optional&optional); err != nil {
			return err
		}
	}
	return nil
}
