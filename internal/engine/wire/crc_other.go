//go:build !amd64

package wire

func foldCRCs([]byte) (icrc uint32, vcrc uint16, folded bool) { return 0, 0, false }
