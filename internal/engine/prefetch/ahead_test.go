package prefetch

import "testing"

func TestAskingAheadChangesNothingAndNeverFaults(t *testing.T) {
	value := &[4 * lineLen]byte{1, 2, 3}
	want := *value
	for _, p := range []*[4 * lineLen]byte{value, nil} {
		Field(p)
		Whole(p)
		Lines(p, 1000) // far beyond the value
	}
	Between(&value[2], &value[2*lineLen+8])
	Closure((func(int))(nil))
	if *value != want {
		t.Errorf("the value became %d", *value)
	}
}
