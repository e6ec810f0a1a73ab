//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// This is walk.runPortable. It counts on a value having 12 bytes.

#define WALK     DI
#define BYTES    SI  // the start of the text
#define AT       R8  // a place in it
#define STOP     R9  // the address of the next stop
#define EXPECTED R10 // the address of expected[position], which may lie beyond
#define LAST     R11 // the address after expected
#define ROW      R12 // the address of values[row]
#define TARGET   R13 // the address of the pending target
#define EDGES    R15 // valueEdges
#define SPACES   Y1
#define BIAS     Y2  // moves the digits to the bottom of the signed bytes
#define NINE     Y3  // is then the greatest of them

#define MEMBER_BITS 6 // of its size

#define BROADCAST(byte, x, y) \
	MOVL         $byte, AX \
	VMOVD        AX, x     \
	VPBROADCASTB x, y

// SIGN is signAt for the bytes in Y0, which begin at from. It gives the sign in AX, and the next place in BX.
#define SIGN(from) \
	VPCMPEQB  Y0, SPACES, Y0 \
	VPMOVMSKB Y0, AX         \
	NOTL      AX             \
	BLSRL     AX, BX         \
	JZ        halt           \
	TZCNTL    AX, AX         \
	TZCNTL    BX, BX         \
	ADDQ      from, AX       \
	ADDQ      from, BX       \
	MOVBLZX   (BYTES)(AX*1), AX

// DIFFERS clears the zero flag unless the text of a member begins the bytes in Y0.
#define DIFFERS(member) \
	VPCMPEQB  member_text(member), Y0, Y4 \
	VPMOVMSKB Y4, AX                      \
	ANDNL     member_mask(member), AX, AX

// DIGITS counts in AX the digits at a place.
#define DIGITS(from) \
	VPADDB    (BYTES)(from*1), BIAS, Y0 \
	VPCMPGTB  NINE, Y0, Y0              \
	VPMOVMSKB Y0, AX                    \
	TZCNTL    AX, AX

// The bytes of a value that follow its end, but for the match.
#define TAG(form, quoted) (form | quoted<<(8*(value_quoted-value_form)))

// NOTE enters the value from DX to BX, with a tag, and goes on to the next member.
#define NOTE(tag) \
	ADDQ    $member__size, EXPECTED           \
	MOVL    target_column(TARGET), AX         \
	LEAQ    (AX)(AX*2), AX                    \
	MOVBLZX target_match(TARGET), CX          \
	CMPB    CX, value_match(ROW)(AX*4)        \
	JB      lead                              \
	SHLL    $(8*(value_match-value_form)), CX \
	ORL     tag, CX                           \
	MOVL    DX, value_start(ROW)(AX*4)        \
	MOVL    BX, value_end(ROW)(AX*4)          \
	MOVL    CX, value_form(ROW)(AX*4)         \
	JMP     lead

// func walkAVX2(w *walk)
TEXT ·walkAVX2(SB), NOSPLIT, $16-8
	MOVQ   w+0(FP), WALK
	MOVQ   walk_text(WALK), BYTES
	MOVQ   walk_at(WALK), AT
	MOVQ   walk_stop(WALK), STOP
	SHLQ   $2, STOP
	ADDQ   walk_stops(WALK), STOP
	IMUL3Q $member__size, walk_position(WALK), EXPECTED
	ADDQ   walk_expected(WALK), EXPECTED
	IMUL3Q $member__size, (walk_expected+8)(WALK), LAST
	ADDQ   walk_expected(WALK), LAST
	IMUL3Q $value__size, walk_row(WALK), ROW
	ADDQ   walk_values(WALK), ROW
	MOVQ   (walk_known+8)(WALK), AX
	DECQ   AX
	SHLQ   $MEMBER_BITS, AX
	MOVQ   AX, knownMask-8(SP)
	MOVQ   $const_keyHashFactor, AX
	MOVQ   AX, hashFactor-16(SP)
	LEAQ   ·valueEdges(SB), EDGES
	BROADCAST(0x20, X1, SPACES)
	BROADCAST(0x50, X2, BIAS)
	BROADCAST(0x89, X3, NINE)
	LEAQ   walk_pending(WALK), TARGET
	CMPB   walk_led(WALK), $0
	MOVB   $0, walk_led(WALK)
	JNE    value
	PCALIGN $32

lead:
	VMOVDQU (BYTES)(AT*1), Y0
	CMPQ    EXPECTED, LAST
	JAE     unexpected
	DIFFERS(EXPECTED)
	JNZ     unexpected
	LEAQ    member_target(EXPECTED), TARGET
	MOVL    member_size(EXPECTED), AX
	MOVL    member_stops(EXPECTED), BX
	ADDQ    AX, AT
	LEAQ    (STOP)(BX*4), STOP

value:
	CMPB (BYTES)(AT*1), $'"'
	JNE  scalar
	MOVL 4(STOP), BX
	CMPB (BYTES)(BX*1), $'"'
	JNE  haltAtValue
	LEAQ 1(AT), DX
	LEAQ 1(BX), AT
	ADDQ $8, STOP
	NOTE($TAG(const_plain, 1))

scalar:
	MOVQ AT, BX
	CMPB (BYTES)(AT*1), $'-'
	JEQ  negative

whole:
	DIGITS(BX)
	LEAL -1(AX), CX
	CMPL CX, $const_maxSafeDigits
	JAE  literal
	CMPB (BYTES)(BX*1), $'0'
	JEQ  zero

afterWhole:
	ADDQ    AX, BX
	MOVBLZX (BYTES)(BX*1), AX
	CMPB    AX, $'.'
	JEQ     fraction
	ORL     $0x20, AX
	CMPB    AX, $'e'
	JEQ     haltAtValue
	MOVQ    AT, DX
	MOVQ    BX, AT
	NOTE($TAG(const_integer, 0))

negative:
	INCQ BX
	JMP  whole

zero:
	TESTL CX, CX
	JZ    afterWhole
	JMP   haltAtValue

fraction:
	INCQ    BX
	DIGITS(BX)
	TESTL   $(const_glance-1), AX
	JZ      haltAtValue
	ADDQ    AX, BX
	MOVBLZX (BYTES)(BX*1), AX
	ORL     $0x20, AX
	CMPB    AX, $'e'
	JEQ     haltAtValue

bare:
	MOVL $TAG(const_bare, 0), R14

unquoted:
	MOVQ AT, DX
	MOVQ BX, AT
	NOTE(R14)

space:
	INCQ AT
	JMP  value

literal:
	LEAQ 4(AT), BX
	MOVL (BYTES)(AT*1), AX
	CMPB AX, $' '
	JEQ  space
	MOVL $TAG(const_absent, 0), R14
	CMPL AX, $0x6c6c756e // null
	JEQ  unquoted
	CMPL AX, $0x65757274 // true
	JEQ  bare
	INCQ BX
	CMPL AX, $0x736c6166 // fals
	JNE  haltAtValue
	CMPB 4(BYTES)(AT*1), $'e'
	JEQ  bare
	JMP  haltAtValue

unexpected:
	SIGN(AT)
	CMPQ EXPECTED, walk_expected(WALK)
	JEQ  first
	CMPB AX, $','
	JNE  endLine

key:
	// The quotes are taken from the stops, so that the look-up need not wait for SIGN.
	CMPB    (BYTES)(BX*1), $'"'
	JNE     halt
	MOVL    4(STOP), R14
	VMOVDQU 1(BYTES)(R14*1), Y0
	CMPB    (BYTES)(R14*1), $'"'
	JNE     halt
	LEAQ    1(R14), DX
	SIGN(DX)
	CMPB    AX, $':'
	JNE     halt

	MOVL    (STOP), DX
	MOVL    R14, CX
	SUBL    DX, CX
	LEAL    -2(CX), AX
	CMPL    AX, $(const_glance-2)
	JAE     halt
	VMOVDQU 1(BYTES)(DX*1), Y0
	SHLL    $3, CX
	BZHIQ   CX, 1(BYTES)(DX*1), DX
	MOVWLZX -2(BYTES)(R14*1), AX
	ADDQ    AX, DX
	IMULQ   hashFactor-16(SP), DX
	SHRQ    $(48-MEMBER_BITS), DX

probe:
	ANDQ knownMask-8(SP), DX
	MOVQ walk_known(WALK), TARGET
	ADDQ DX, TARGET
	DIFFERS(TARGET)
	JNZ  collision
	CMPL member_size(TARGET), $0
	JEQ  halt
	ADDQ $member_target, TARGET
	MOVQ BX, AT
	ADDQ $8, STOP

	// Where members come in any order, a branch between a string and a number would often be
	// mispredicted. So the commonest of both are taken by the same instructions, with CX set for a
	// string. The next member waits for CX, which is therefore guessed from little: a colon and
	// digits have bit 4, spaces lack it, and before a string's quote only one byte has it.
	MOVL    (STOP), AX
	SUBL    R14, AX
	LEAL    -8(AX*8), AX
	MOVQ    $0x1010101010101010, DX
	ANDQ    1(BYTES)(R14*1), DX
	BZHIQ   AX, DX, DX
	DIGITS(AT)
	CMPL    AX, $const_maxSafeDigits
	JA      value
	ADDL    AX, BX
	XORL    CX, CX
	BLSRQ   DX, DX
	SETEQ   CX
	CMOVLEQ 4(STOP), BX

	// The value's first byte, and the one at its end, must bear the guess out.
	MOVBLZX (BYTES)(AT*1), AX
	CMPB    CX, (EDGES)(AX*1)
	JNE     value
	MOVBLZX (BYTES)(BX*1), AX
	CMPB    CX, 256(EDGES)(AX*1)
	JNE     value
	LEAQ    (AT)(CX*1), DX
	LEAQ    (BX)(CX*1), AT
	LEAQ    (STOP)(CX*8), STOP
	IMUL3L  $(TAG(const_plain, 1)-TAG(const_integer, 0)), CX, R14
	ADDL    $TAG(const_integer, 0), R14
	NOTE(R14)

collision:
	ADDQ $member__size, DX
	JMP  probe

first:
	CMPB AX, $'{'
	JEQ  key
	JMP  halt

endLine:
	CMPB    AX, $'}'
	JNE     halt
	MOVQ    walk_row(WALK), DX
	CMPQ    DX, (walk_ends+8)(WALK)
	JAE     halt
	MOVBLZX walk_lineEnd(WALK), AX
	CMPB    AX, (BYTES)(BX*1)
	JEQ     ended
	CMPB    (BYTES)(BX*1), $'\r'
	JNE     halt
	CMPB    AX, 1(BYTES)(BX*1)
	JNE     halt
	ADDQ    $4, STOP

ended:
	MOVL   (STOP), AT
	INCQ   AT
	ADDQ   $4, STOP
	IMUL3Q $Extent__size, DX, AX
	ADDQ   walk_ends(WALK), AX
	INCQ   DX
	MOVQ   AT, Extent_Bytes(AX)
	MOVQ   DX, Extent_Lines(AX)
	MOVQ   DX, walk_row(WALK)
	ADDQ   $value__size, ROW
	MOVQ   walk_expected(WALK), EXPECTED
	CMPQ   DX, (walk_ends+8)(WALK)
	JEQ    halt
	CMPQ   AT, walk_until(WALK)
	JB     lead
	JMP    halt

haltAtValue:
	MOVQ (TARGET), AX
	MOVQ AX, walk_pending(WALK)
	MOVB $1, walk_led(WALK)

halt:
	MOVQ AT, walk_at(WALK)
	SUBQ walk_stops(WALK), STOP
	SHRQ $2, STOP
	MOVQ STOP, walk_stop(WALK)
	SUBQ walk_expected(WALK), EXPECTED
	SHRQ $MEMBER_BITS, EXPECTED
	MOVQ EXPECTED, walk_position(WALK)
	VZEROUPPER
	RET
