package policy

import (
	"encoding/json"
	"testing"
)

// Decimal digits are hexadecimal digits too, so a wrong reading would give other ports without an error.
func TestAStoredPartitionHasDecimalGUIDs(t *testing.T) {
	const stored = `{"name":"blue","pkey":16,"ports":{"256":2},"ranges":[{"first":32,"last":48,"membership":1}],"exceptions":{"33":0}}`
	var p Partition
	if err := json.Unmarshal([]byte(stored), &p); err != nil {
		t.Fatal(err)
	}
	if _, excepted := p.Exceptions[0x21]; p.Ports[0x100] != Full || p.Ranges[0] != (Range{0x20, 0x30, Limited}) || !excepted {
		t.Errorf("read %+v", p)
	}
	if again, err := json.Marshal(p); string(again) != stored {
		t.Errorf("wrote %s, error %v", again, err)
	}
}
