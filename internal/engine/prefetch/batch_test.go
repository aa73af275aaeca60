package prefetch

import "testing"

// value is not on a stack, which can move. It need not start a line.
var value = new([4 * lineLen]byte)

func TestABatchTakesEachLineOfAValue(t *testing.T) {
	var b Batch
	Whole(&b, (*[lineLen]byte)(value[1:]))
	Whole(&b, (*int)(nil))
	Field(&b, &value[3*lineLen])
	if b.n != 3 || b.lines[1] != b.lines[0]+lineLen || b.lines[2]&^(lineLen-1) != b.lines[0]+3*lineLen {
		t.Errorf("the lines are %x", b.lines[:b.n])
	}
	if b.Fetch(); b.n != 0 {
		t.Error("a batch that was fetched is not empty")
	}
}
