//go:build !purego

#include "textflag.h"

// COMPARE is the body of a comparison. TEST(x, y) leaves all ones in the lanes of x
// for which the relation holds, and may use Y4.
#define COMPARE(TEST) \
	MOVQ    out_base+0(FP), DI;       \
	MOVQ    out_len+8(FP), CX;        \
	MOVQ    a_base+24(FP), SI;        \
	MOVQ    b_base+48(FP), DX;        \
	MOVQ    $0x0101010101010101, R8;  \
	MOVBQZX opposite+72(FP), R9;      \
	IMULQ   R8, R9;                   \
	XORQ    R10, R10;                 \
loop:                                 \
	VMOVDQU   (SI)(R10*8), Y0;        \
	VMOVDQU   32(SI)(R10*8), Y1;      \
	VMOVDQU   (DX)(R10*8), Y2;        \
	VMOVDQU   32(DX)(R10*8), Y3;      \
	TEST(Y0, Y2);                     \
	TEST(Y1, Y3);                     \
	VMOVMSKPD Y0, AX;                 \
	VMOVMSKPD Y1, BX;                 \
	SHLL      $4, BX;                 \
	ORL       BX, AX;                 \
	PDEPQ     R8, AX, AX;             \
	XORQ      R9, AX;                 \
	MOVQ      AX, (DI)(R10*1);        \
	ADDQ      $8, R10;                \
	CMPQ      R10, CX;                \
	JB        loop;                   \
	VZEROUPPER

#define EQUAL_INTS(x, y) VPCMPEQQ y, x, x
#define LESS_INTS(x, y) VPCMPGTQ x, y, x

// The predicates of VCMPPD.
#define IS_EQUAL $0
#define HAS_NAN $3
#define NO_NAN $7
#define LESS_OR_NAN $9

#define EQUAL_FLOATS(x, y) \
	VCMPPD IS_EQUAL, y, x, Y4; \
	VCMPPD HAS_NAN, x, x, x;   \
	VCMPPD HAS_NAN, y, y, y;   \
	VANDPD y, x, x;            \
	VORPD  Y4, x, x

#define LESS_FLOATS(x, y) \
	VCMPPD LESS_OR_NAN, y, x, Y4; \
	VCMPPD NO_NAN, x, x, x;       \
	VANDPD Y4, x, x

TEXT ·equalIntsAVX2(SB), NOSPLIT, $0-73
	COMPARE(EQUAL_INTS)
	RET

TEXT ·lessIntsAVX2(SB), NOSPLIT, $0-73
	COMPARE(LESS_INTS)
	RET

TEXT ·equalFloatsAVX2(SB), NOSPLIT, $0-73
	COMPARE(EQUAL_FLOATS)
	RET

TEXT ·lessFloatsAVX2(SB), NOSPLIT, $0-73
	COMPARE(LESS_FLOATS)
	RET

// Each step packs the places of a block's true bytes to the front, and stores all eight.
// The next overwrites those that were not wanted.
TEXT ·selectAVX2(SB), NOSPLIT, $0-56
	MOVQ         admit_base+0(FP), SI
	MOVQ         admit_len+8(FP), CX
	MOVQ         places_base+24(FP), DI
	MOVQ         $0x0706050403020100, R8
	MOVQ         $0x0101010101010101, R9
	MOVL         $8, AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2
	VPXOR        Y1, Y1, Y1              // the block's first place, in every lane
	XORQ         DX, DX

loop:
	MOVQ      (SI), AX
	ANDQ      R9, AX
	POPCNTQ   AX, BX
	IMUL3Q    $0xff, AX, AX
	PEXTQ     AX, R8, AX
	VMOVQ     AX, X0
	VPMOVZXBD X0, Y0
	VPADDD    Y1, Y0, Y0
	VMOVDQU   Y0, (DI)(DX*4)
	ADDQ      BX, DX
	VPADDD    Y2, Y1, Y1
	ADDQ      $8, SI
	SUBQ      $8, CX
	JNZ       loop
	MOVQ      DX, found+48(FP)
	VZEROUPPER
	RET

// AVX2 multiplies only halves, so a product takes three.
TEXT ·mixAVX2(SB), NOSPLIT, $0-48
	MOVQ         hashes_base+0(FP), DI
	MOVQ         hashes_len+8(FP), CX
	MOVQ         words_base+24(FP), SI
	MOVQ         $0x9e3779b97f4a7c15, AX
	VMOVQ        AX, X6
	VPBROADCASTQ X6, Y6
	VPSRLQ       $32, Y6, Y7
	XORQ         DX, DX

loop:
	VMOVDQU  (DI)(DX*8), Y0
	VPXOR    (SI)(DX*8), Y0, Y0
	VPSRLQ   $32, Y0, Y1
	VPMULUDQ Y6, Y1, Y1
	VPMULUDQ Y7, Y0, Y2
	VPMULUDQ Y6, Y0, Y0
	VPADDQ   Y2, Y1, Y1
	VPSLLQ   $32, Y1, Y1
	VPADDQ   Y1, Y0, Y0
	VPSRLQ   $32, Y0, Y1
	VPXOR    Y1, Y0, Y0
	VMOVDQU  Y0, (DI)(DX*8)
	ADDQ     $4, DX
	CMPQ     DX, CX
	JB       loop
	VZEROUPPER
	RET

// TOTAL leaves the sum of the lanes of y, whose lower half is x, in a register.
#define TOTAL(y, x, register) \
	VEXTRACTI128 $1, y, X4; \
	VPADDQ       X4, x, x;  \
	VPSRLDQ      $8, x, X4; \
	VPADDQ       X4, x, x;  \
	VMOVQ        x, register

// AVX2 has no signed shift of 64 bits, so the high halves are added with 2³¹ more each.
// The low halves are what the sum of the whole values has beyond them.
TEXT ·sumAVX2(SB), NOSPLIT, $0-40
	MOVQ     values_base+0(FP), SI
	MOVQ     values_len+8(FP), CX
	VPCMPEQQ Y7, Y7, Y7
	VPSLLQ   $63, Y7, Y7
	VPXOR    Y0, Y0, Y0
	VPXOR    Y1, Y1, Y1
	XORQ     DX, DX

loop:
	VMOVDQU (SI)(DX*8), Y2
	VPADDQ  Y2, Y0, Y0
	VPXOR   Y7, Y2, Y2
	VPSRLQ  $32, Y2, Y2
	VPADDQ  Y2, Y1, Y1
	ADDQ    $4, DX
	CMPQ    DX, CX
	JB      loop
	TOTAL(Y0, X0, AX)
	TOTAL(Y1, X1, BX)
	SHLQ    $31, CX
	SUBQ    CX, BX
	MOVQ    BX, high+24(FP)
	SHLQ    $32, BX
	SUBQ    BX, AX
	MOVQ    AX, low+32(FP)
	VZEROUPPER
	RET
