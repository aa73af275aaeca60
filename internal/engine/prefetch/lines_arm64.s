#include "textflag.h"

TEXT ·ask(SB), NOSPLIT, $0-24
	MOVD lines_base+0(FP), R0
	MOVD lines_len+8(FP), R1

next:
	CBZ    R1, done
	MOVD.P 8(R0), R2
	PRFM   (R2), PSTL1KEEP
	SUB    $1, R1
	B      next

done:
	RET

TEXT ·demand(SB), NOSPLIT, $0-24
	MOVD lines_base+0(FP), R0
	MOVD lines_len+8(FP), R1

next:
	CBZ    R1, done
	MOVD.P 8(R0), R2
	PRFM   (R2), PSTL1KEEP
	MOVBU  (R2), R3
	SUB    $1, R1
	B      next

done:
	RET

TEXT ·askOne(SB), NOSPLIT, $0-8
	MOVD at+0(FP), R0
	PRFM (R0), PSTL1KEEP
	RET

TEXT ·askSpan(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD last+8(FP), R1
	ADD  R0, R1

next:
	PRFM (R0), PSTL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  next
	PRFM (R1), PSTL1KEEP
	RET
