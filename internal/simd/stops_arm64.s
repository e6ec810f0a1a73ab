//go:build !purego

#include "textflag.h"

// STOPS16 leaves in each byte of v its bit of a mask if it is a stop, and otherwise 0. A printable
// byte has its high bit clear, and gets it by adding 0x60.
#define STOPS16(v) \
	VCMEQ v.B16, V0.B16, V16.B16     \
	VCMEQ v.B16, V1.B16, V17.B16     \
	VADD  v.B16, V2.B16, V18.B16     \
	VEOR  V19.B16, V18.B16, V18.B16  \
	VORR  V16.B16, V17.B16, V16.B16  \
	VORR  v.B16, V18.B16, V18.B16    \
	VORR  V16.B16, V18.B16, V18.B16  \
	VCMTST V18.B16, V19.B16, V18.B16 \
	VAND  V18.B16, V3.B16, v.B16

// PLACE writes the first stop of the reversed mask in R5, and clears it.
#define PLACE(offset) \
	CLZ  R5, R6     \
	LSR  R6, R9, R7 \
	BIC  R7, R5, R5 \
	ADDW R3, R6, R6 \
	MOVW R6, offset(R8)

// It takes at least one block, and writes eight places before it looks at how many there are.
// func findStopsNEON(stops []int32, blocks []byte, base int32, a, b byte) int
TEXT ·findStopsNEON(SB), NOSPLIT, $0-64
	MOVD  stops_base+0(FP), R0
	MOVD  blocks_base+24(FP), R1
	MOVD  blocks_len+32(FP), R2
	MOVW  base+48(FP), R3
	MOVBU a+52(FP), R4
	VMOV  R4, V0.B16
	MOVBU b+53(FP), R4
	VMOV  R4, V1.B16
	VMOVI $0x60, V2.B16
	VMOVI $0x80, V19.B16
	MOVD  $0x8040201008040201, R4
	VMOV  R4, V3.D2
	MOVD  $0x8000000000000000, R9
	MOVD  R0, R10

block:
	VLD1.P 64(R1), [V4.B16, V5.B16, V6.B16, V7.B16]
	STOPS16(V4)
	STOPS16(V5)
	STOPS16(V6)
	STOPS16(V7)
	VADDP   V5.B16, V4.B16, V4.B16
	VADDP   V7.B16, V6.B16, V6.B16
	VADDP   V6.B16, V4.B16, V4.B16
	VADDP   V4.B16, V4.B16, V4.B16
	VMOV    V4.D[0], R5
	RBIT    R5, R5
	VCNT    V4.B8, V4.B8
	VUADDLV V4.B8, V4
	VMOV    V4.D[0], R4
	MOVD    R0, R8
	ADD     R4<<2, R0, R0

eight:
	PLACE(0); PLACE(4); PLACE(8); PLACE(12)
	PLACE(16); PLACE(20); PLACE(24); PLACE(28)
	ADD  $32, R8
	CBNZ R5, eight

	ADDW $64, R3
	SUBS $64, R2
	BNE  block

	SUB  R10, R0, R0
	LSR  $2, R0, R0
	MOVD R0, ret+56(FP)
	RET
