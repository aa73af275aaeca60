package policy

import (
	"encoding/json"

	"github.com/softib/softib/internal/engine/wire"
)

// storedPartition is the JSON form of a Partition, which a manager's state holds. Its GUIDs are
// decimal numbers, whereas a GUID elsewhere is hexadecimal text. Its own fields hide the embedded ones.
type storedPartition struct {
	partitionFields
	Ports      map[uint64]Membership `json:"ports,omitempty"`
	Ranges     []storedRange         `json:"ranges,omitempty"`
	Exceptions map[uint64]Membership `json:"exceptions,omitempty"`
}

// partitionFields is a Partition without its methods.
type partitionFields Partition

type storedRange struct {
	First      uint64     `json:"first"`
	Last       uint64     `json:"last"`
	Membership Membership `json:"membership"`
}

// MarshalJSON implements [json.Marshaler].
func (p Partition) MarshalJSON() ([]byte, error) {
	s := storedPartition{partitionFields(p), convertKeys[uint64](p.Ports), nil, convertKeys[uint64](p.Exceptions)}
	for _, r := range p.Ranges {
		s.Ranges = append(s.Ranges, storedRange{uint64(r.First), uint64(r.Last), r.Membership})
	}
	return json.Marshal(s)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Partition) UnmarshalJSON(text []byte) error {
	var s storedPartition
	if err := json.Unmarshal(text, &s); err != nil {
		return err
	}
	*p = Partition(s.partitionFields)
	p.Ports, p.Exceptions = convertKeys[wire.GUID](s.Ports), convertKeys[wire.GUID](s.Exceptions)
	for _, r := range s.Ranges {
		p.Ranges = append(p.Ranges, Range{wire.GUID(r.First), wire.GUID(r.Last), r.Membership})
	}
	return nil
}

func convertKeys[To, From ~uint64](from map[From]Membership) map[To]Membership {
	if from == nil {
		return nil
	}
	to := make(map[To]Membership, len(from))
	for guid, m := range from {
		to[To(guid)] = m
	}
	return to
}
