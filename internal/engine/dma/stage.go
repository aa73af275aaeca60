package dma

const (
	// A slice costs the kernel more than a copy of maxStaged bytes costs us.
	maxStaged = 256
	stageLen  = 16 << 10
	// worthStaging is the number of operations from which a batch has a stage.
	worthStaging = 16
)

// A stage puts the short payloads of one call side by side, so that they need fewer slices.
type stage struct {
	bytes []byte
	// fetches are where the bytes of a read belong.
	fetches [][]byte
	// open is set while the call's last slice ends where bytes does.
	open bool
}

func (s *stage) takes(local []byte) bool {
	return len(local) <= maxStaged && len(s.bytes)+len(local) <= stageLen
}

// add gives the call's slices room for local. If ends, its last byte starts a new slice.
func (s *stage) add(locals [][]byte, local []byte, writing, ends bool) [][]byte {
	if s.bytes == nil {
		s.bytes = make([]byte, 0, stageLen)
	}
	start, end := len(s.bytes), len(s.bytes)+len(local)
	if s.bytes = s.bytes[:end]; writing {
		copy(s.bytes[start:], local)
	} else {
		s.fetches = append(s.fetches, local)
	}
	cut := end
	if ends {
		cut--
	}
	switch last := len(locals) - 1; {
	case s.open:
		locals[last] = locals[last][:len(locals[last])+cut-start]
	case cut > start:
		locals = append(locals, s.bytes[start:cut])
	}
	if s.open = true; ends {
		locals = append(locals, s.bytes[cut:end])
	}
	return locals
}

// finish hands out what the call has read, and empties the stage.
func (s *stage) finish() {
	rest := s.bytes
	for _, local := range s.fetches {
		rest = rest[copy(local, rest):]
	}
	s.bytes, s.fetches, s.open = s.bytes[:0], s.fetches[:0], false
}
