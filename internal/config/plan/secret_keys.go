package plan

import "slices"

// SecretKeys returns the M_Keys, B_Keys, SM_Keys and SA_Keys that the sections set, for any subnet.
func SecretKeys(s *Sections) (keys []Hex) {
	add := func(k Keys) { keys = append(keys, k.MKey, k.BKey, k.SMKey, k.SAKey) }
	add(s.Keys)
	for _, o := range s.Overrides {
		add(o.Keys)
	}
	return slices.DeleteFunc(keys, func(key Hex) bool { return key == 0 })
}

// RemoveSecretKeys takes those keys out of s. It does not change a list that s shares with a copy.
func RemoveSecretKeys(s *Sections) {
	without := func(k Keys) Keys { return Keys{Protection: k.Protection, Lease: k.Lease} }
	s.Keys, s.Overrides = without(s.Keys), slices.Clone(s.Overrides)
	for i := range s.Overrides {
		s.Overrides[i].Keys = without(s.Overrides[i].Keys)
	}
}
