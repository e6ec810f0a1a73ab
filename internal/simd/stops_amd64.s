//go:build !purego

#include "textflag.h"

// Both kernels take at least one block. As signed numbers, the bytes beyond ASCII lie below a
// space too. They write a fixed number of places before they look at how many there are, since
// a branch on that would often be mispredicted.

#define STOPS32(offset, bits) \
	VMOVDQU   offset(SI), Y3 \
	VPCMPEQB  Y3, Y0, Y4     \
	VPCMPEQB  Y3, Y1, Y5     \
	VPCMPGTB  Y3, Y2, Y3     \
	VPOR      Y4, Y5, Y4     \
	VPOR      Y4, Y3, Y3     \
	VPMOVMSKB Y3, bits

#define PLACE(offset) \
	TZCNTQ AX, BX \
	BLSRQ  AX, AX \
	ADDL   DX, BX \
	MOVL   BX, offset(R8)

// func findStopsAVX2(stops []int32, blocks []byte, base int32, a, b byte) int
TEXT ·findStopsAVX2(SB), NOSPLIT, $0-64
	MOVQ         stops_base+0(FP), DI
	MOVQ         blocks_base+24(FP), SI
	MOVQ         blocks_len+32(FP), CX
	ADDQ         SI, CX
	MOVL         base+48(FP), DX
	MOVBLZX      a+52(FP), AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVBLZX      b+53(FP), AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	MOVL         $' ', AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2

block:
	STOPS32(0, AX)
	STOPS32(32, BX)
	SHLQ    $32, BX
	ORQ     BX, AX
	MOVQ    DI, R8
	POPCNTQ AX, BX
	LEAQ    (DI)(BX*4), DI

ten:
	PLACE(0); PLACE(4); PLACE(8); PLACE(12); PLACE(16)
	PLACE(20); PLACE(24); PLACE(28); PLACE(32); PLACE(36)
	ADDQ  $40, R8
	TESTQ AX, AX
	JNZ   ten

	ADDL $64, DX
	ADDQ $64, SI
	CMPQ SI, CX
	JB   block

	VZEROUPPER
	SUBQ stops_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+56(FP)
	RET

DATA counting<>+0(SB)/8, $0x0706050403020100
DATA counting<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA counting<>+16(SB)/8, $0x1716151413121110
DATA counting<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA counting<>+32(SB)/8, $0x2726252423222120
DATA counting<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA counting<>+48(SB)/8, $0x3736353433323130
DATA counting<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL counting<>(SB), RODATA|NOPTR, $64

// func findStopsAVX512(stops []int32, blocks []byte, base int32, a, b byte) int
TEXT ·findStopsAVX512(SB), NOSPLIT, $0-64
	MOVQ         stops_base+0(FP), DI
	MOVQ         blocks_base+24(FP), SI
	MOVQ         blocks_len+32(FP), CX
	ADDQ         SI, CX
	MOVBLZX      a+52(FP), AX
	VPBROADCASTB AX, Z0
	MOVBLZX      b+53(FP), AX
	VPBROADCASTB AX, Z1
	MOVL         $' ', AX
	VPBROADCASTB AX, Z2
	MOVL         base+48(FP), AX
	VPBROADCASTD AX, Z6
	MOVL         $64, AX
	VPBROADCASTD AX, Z7
	VMOVDQU8     counting<>(SB), Z8

block:
	// Each comparison narrows the bytes that are no stops.
	VMOVDQU8      (SI), Z3
	VPCMPB        $4, Z0, Z3, K1
	VPCMPB        $4, Z1, Z3, K1, K1
	VPCMPB        $5, Z2, Z3, K1, K1
	KNOTQ         K1, K1
	VPCOMPRESSB.Z Z8, K1, Z3
	KMOVQ         K1, AX
	POPCNTQ       AX, AX
	MOVQ          DI, R8
	LEAQ          (DI)(AX*4), DI

sixteen:
	VPMOVZXBD X3, Z4
	VPADDD    Z6, Z4, Z4
	VMOVDQU32 Z4, (R8)
	CMPL      AX, $16
	JA        more

	VPADDD Z7, Z6, Z6
	ADDQ   $64, SI
	CMPQ   SI, CX
	JB     block

	VZEROUPPER
	SUBQ stops_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+56(FP)
	RET

more:
	VALIGND $4, Z3, Z3, Z3
	ADDQ    $64, R8
	SUBL    $16, AX
	JMP     sixteen
