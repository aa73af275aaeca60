package wire

import "testing"

func TestOlderProcessorsGetTheSameCRCs(t *testing.T) {
	defer func(narrow, wide bool) { canFold, canFoldWide = narrow, wide }(canFold, canFoldWide)
	canFoldWide = false
	TestBothCRCsAtOnceAreThoseOfEachAlone(t)
	canFold = false
	TestBothCRCsAtOnceAreThoseOfEachAlone(t)
}
