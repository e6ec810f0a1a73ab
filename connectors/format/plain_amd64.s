//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The 16 bytes from n on keep the last n of a vector.
DATA lastBytes<>+16(SB)/8, $-1
DATA lastBytes<>+24(SB)/8, $-1
GLOBL lastBytes<>(SB), RODATA|NOPTR, $32

#define BROADCAST(word, x, y) \
	MOVQ         $word, AX \
	VMOVQ        AX, x     \
	VPBROADCASTQ x, y

// DIGITS loads a value's distances from '0' into the far end of x.
#define DIGITS(offset, x) \
	CMPB  (offset+value_form)(DX), $const_plain \
	JB    done                                  \
	MOVL  (offset+value_end)(DX), AX            \
	CMPL  AX, $16                               \
	JB    done                                  \
	VPXOR -16(SI)(AX*1), X2, x                  \
	SUBL  (offset+value_start)(DX), AX          \
	DECL  AX                                    \
	CMPL  AX, $16                               \
	JAE   done                                  \
	VPAND 1(R8)(AX*1), x, x

// func readDigitsAVX2(out []int64, text []byte, values []value) int
TEXT ·readDigitsAVX2(SB), NOSPLIT, $0-80
	MOVQ out_base+0(FP), DI
	MOVQ text_base+24(FP), SI
	MOVQ values_base+48(FP), DX
	MOVQ values_len+56(FP), CX
	LEAQ lastBytes<>(SB), R8
	BROADCAST(0x3030303030303030, X2, Y2)
	BROADCAST(0x0909090909090909, X3, Y3)
	BROADCAST(0x010a010a010a010a, X4, Y4)
	BROADCAST(0x0001006400010064, X5, Y5)
	BROADCAST(0x0001271000012710, X6, Y6)
	BROADCAST(100000000, X7, Y7)
	XORL BX, BX
	ANDQ $-2, CX
	JZ   done

pair:
	DIGITS(0, X0)
	DIGITS(value__size, X1)
	VINSERTI128 $1, X1, Y0, Y0
	VPSUBUSB    Y3, Y0, Y1
	VPTEST      Y1, Y1
	JNZ         done

	// Join neighbours into twos, fours, eights and sixteen.
	VPMADDUBSW Y4, Y0, Y0
	VPMADDWD   Y5, Y0, Y0
	VPACKUSDW  Y0, Y0, Y0
	VPMADDWD   Y6, Y0, Y0
	VPMULUDQ   Y7, Y0, Y1
	VPSRLQ     $32, Y0, Y0
	VPADDQ     Y1, Y0, Y0
	VPERMQ     $8, Y0, Y0
	VMOVDQU    X0, (DI)(BX*8)
	ADDQ       $(2*value__size), DX
	ADDQ       $2, BX
	CMPQ       BX, CX
	JB         pair

done:
	VZEROUPPER
	MOVQ BX, ret+72(FP)
	RET

// func copyTextsAVX2(data []byte, offsets []int64, text []byte, values []value) int
TEXT ·copyTextsAVX2(SB), NOSPLIT, $0-104
	MOVQ data_base+0(FP), DI
	MOVQ data_len+8(FP), R8
	MOVQ data_cap+16(FP), R9
	SUBQ $const_copyStride, R9
	MOVQ offsets_base+24(FP), R10
	MOVQ text_base+48(FP), SI
	MOVQ text_len+56(FP), R11
	SUBQ $const_copyStride, R11
	MOVQ values_base+72(FP), DX
	XORL BX, BX

value:
	CMPQ BX, values_len+80(FP)
	JAE  done
	CMPB value_form(DX), $const_plain
	JB   done
	MOVL value_start(DX), AX
	MOVL value_end(DX), CX
	CMPQ CX, R11
	JGT  done
	LEAQ (DI)(R8*1), R12
	SUBQ AX, CX
	ADDQ CX, R8
	CMPQ R8, R9
	JGT  done
	MOVQ R8, (R10)(BX*8)
	ADDQ $value__size, DX
	INCQ BX
	ADDQ SI, AX

stride:
	VMOVDQU (AX), Y0
	VMOVDQU Y0, (R12)
	CMPQ    CX, $32
	JLE     value
	VMOVDQU 32(AX), Y0
	VMOVDQU 64(AX), Y1
	VMOVDQU 96(AX), Y2
	VMOVDQU Y0, 32(R12)
	VMOVDQU Y1, 64(R12)
	VMOVDQU Y2, 96(R12)
	SUBQ    $const_copyStride, CX
	JLE     value
	ADDQ    $const_copyStride, AX
	ADDQ    $const_copyStride, R12
	JMP     stride

done:
	VZEROUPPER
	MOVQ BX, ret+96(FP)
	RET
