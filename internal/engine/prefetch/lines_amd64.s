#include "textflag.h"

// The assembler has no name for this instruction.
#define PREFETCHW_AX BYTE $0x0f; BYTE $0x0d; BYTE $0x08

TEXT ·ask(SB), NOSPLIT, $0-24
	MOVQ lines_base+0(FP), SI
	MOVQ lines_len+8(FP), CX

next:
	DECQ CX
	JLT  done
	MOVQ (SI), AX
	ADDQ $8, SI
	PREFETCHW_AX
	JMP  next

done:
	RET

TEXT ·demand(SB), NOSPLIT, $0-24
	MOVQ lines_base+0(FP), SI
	MOVQ lines_len+8(FP), CX

next:
	DECQ    CX
	JLT     done
	MOVQ    (SI), AX
	ADDQ    $8, SI
	PREFETCHW_AX
	MOVBLZX (AX), DX
	JMP     next

done:
	RET

TEXT ·askOne(SB), NOSPLIT, $0-8
	MOVQ at+0(FP), AX
	PREFETCHW_AX
	RET

TEXT ·askSpan(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ last+8(FP), CX
	ADDQ AX, CX

next:
	PREFETCHW_AX
	ADDQ $64, AX
	CMPQ AX, CX
	JCS  next
	MOVQ CX, AX
	PREFETCHW_AX
	RET
