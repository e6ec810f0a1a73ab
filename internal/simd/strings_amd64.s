//go:build !purego

#include "textflag.h"

TEXT ·countSameAVX2(SB), NOSPLIT, $0-128
	MOVQ numbers_base+0(FP), R8
	MOVQ data_base+24(FP), SI
	MOVQ ends_base+48(FP), R9
	MOVQ known_base+72(FP), DI
	MOVQ knownEnds_base+96(FP), R10
	MOVQ data_cap+40(FP), R11
	MOVQ known_cap+88(FP), R12
	SUBQ $32, R11
	SUBQ $32, R12
	XORQ AX, AX

row:
	CMPQ    AX, numbers_len+8(FP)
	JGE     done
	MOVLQSX (R8)(AX*4), CX
	MOVQ    (R10)(CX*8), DX  // where the known string starts
	MOVQ    8(R10)(CX*8), R13
	MOVQ    (R9)(AX*8), BX   // and where this one does
	MOVQ    8(R9)(AX*8), CX
	CMPQ    CX, R11
	JGT     done
	CMPQ    R13, R12
	JGT     done
	SUBQ    BX, CX
	SUBQ    DX, R13
	CMPQ    CX, R13
	JNE     done

compare:
	VMOVDQU   (SI)(BX*1), Y0
	VPCMPEQB  (DI)(DX*1), Y0, Y0
	VPMOVMSKB Y0, R13
	NOTL      R13
	CMPQ      CX, $32
	JLE       last
	TESTL     R13, R13
	JNZ       done
	ADDQ      $32, BX
	ADDQ      $32, DX
	SUBQ      $32, CX
	JMP       compare

last:
	BZHIL CX, R13, R13
	JNZ   done
	INCQ  AX
	JMP   row

done:
	MOVQ AX, ret+120(FP)
	VZEROUPPER
	RET

// The rows that follow are mostly further on, and seldom in the cache. So it asks for those bytes early.
TEXT ·gatherStringsAVX2(SB), NOSPLIT, $0-104
	MOVQ rows_base+0(FP), R8
	MOVQ rows_len+8(FP), R10
	MOVQ out_base+24(FP), DI
	MOVQ data_base+48(FP), SI
	MOVQ data_cap+64(FP), R11
	MOVQ ends_base+72(FP), R9
	SUBQ $32, R11
	XORQ AX, AX

row:
	CMPQ    AX, R10
	JGE     done
	LEAQ    24(AX), BX
	CMPQ    BX, R10
	CMOVQGE AX, BX
	MOVLQSX (R8)(BX*4), BX
	MOVQ    (R9)(BX*8), BX
	PREFETCHT0 (SI)(BX*1)
	PREFETCHT0 63(SI)(BX*1)

	MOVLQSX (R8)(AX*4), CX
	MOVQ    (R9)(CX*8), BX
	MOVQ    8(R9)(CX*8), CX
	CMPQ    CX, R11
	JGT     done
	SUBQ    BX, CX
	ADDQ    SI, BX
	XORQ    DX, DX

copy:
	VMOVDQU (BX)(DX*1), Y0
	VMOVDQU Y0, (DI)(DX*1)
	ADDQ    $32, DX
	CMPQ    DX, CX
	JLT     copy
	ADDQ    CX, DI
	INCQ    AX
	JMP     row

done:
	MOVQ AX, ret+96(FP)
	VZEROUPPER
	RET
