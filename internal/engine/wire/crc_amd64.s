#include "textflag.h"

// FOLD moves sum forward by the distance that key stands for, and adds what lies there.
#define FOLD(key, there, sum, scratch) \
	VPCLMULQDQ $0x00, key, sum, scratch \
	VPCLMULQDQ $0x11, key, sum, sum \
	VPXOR      there, scratch, scratch \
	VPXOR      scratch, sum, sum

// func fold128(keys *foldKeys, seed uint64, b []byte) (first, second uint64)
TEXT ·fold128(SB), NOSPLIT, $0-56
	MOVQ keys+0(FP), AX
	MOVQ b_base+16(FP), SI
	MOVQ b_len+24(FP), CX
	VMOVQ seed+8(FP), X0
	VPXOR (SI), X0, X0
	VMOVDQU 16(SI), X1
	VMOVDQU 32(SI), X2
	VMOVDQU 48(SI), X3
	VMOVDQU 64(SI), X4
	VMOVDQU 80(SI), X5
	VMOVDQU 96(SI), X6
	VMOVDQU 112(SI), X7
	VMOVDQU 0(AX), X8
	JMP next

block:
	FOLD(X8, 0(SI), X0, X9)
	FOLD(X8, 16(SI), X1, X9)
	FOLD(X8, 32(SI), X2, X9)
	FOLD(X8, 48(SI), X3, X9)
	FOLD(X8, 64(SI), X4, X9)
	FOLD(X8, 80(SI), X5, X9)
	FOLD(X8, 96(SI), X6, X9)
	FOLD(X8, 112(SI), X7, X9)

next:
	ADDQ $128, SI
	SUBQ $128, CX
	JNZ block

	VMOVDQU 16(AX), X8
	FOLD(X8, X4, X0, X9)
	FOLD(X8, X5, X1, X9)
	FOLD(X8, X6, X2, X9)
	FOLD(X8, X7, X3, X9)
	VMOVDQU 32(AX), X8
	FOLD(X8, X2, X0, X9)
	FOLD(X8, X3, X1, X9)
	VMOVDQU 48(AX), X8
	FOLD(X8, X1, X0, X9)
	VMOVQ X0, first+40(FP)
	VPEXTRQ $1, X0, second+48(FP)
	RET

// func fold256(keys *foldKeys, seed uint64, b []byte) (first, second uint64)
TEXT ·fold256(SB), NOSPLIT, $0-56
	MOVQ keys+0(FP), AX
	MOVQ b_base+16(FP), SI
	MOVQ b_len+24(FP), CX
	VMOVQ seed+8(FP), X0
	VPXOR (SI), Y0, Y0
	VMOVDQU 32(SI), Y1
	VMOVDQU 64(SI), Y2
	VMOVDQU 96(SI), Y3
	VBROADCASTI128 0(AX), Y8
	JMP next

block:
	FOLD(Y8, 0(SI), Y0, Y9)
	FOLD(Y8, 32(SI), Y1, Y9)
	FOLD(Y8, 64(SI), Y2, Y9)
	FOLD(Y8, 96(SI), Y3, Y9)

next:
	ADDQ $128, SI
	SUBQ $128, CX
	JNZ block

	VBROADCASTI128 16(AX), Y8
	FOLD(Y8, Y2, Y0, Y9)
	FOLD(Y8, Y3, Y1, Y9)
	VBROADCASTI128 32(AX), Y8
	FOLD(Y8, Y1, Y0, Y9)
	VEXTRACTI128 $1, Y0, X1
	VMOVDQU 48(AX), X8
	FOLD(X8, X1, X0, X9)
	VMOVQ X0, first+40(FP)
	VPEXTRQ $1, X0, second+48(FP)
	VZEROUPPER
	RET
