/* What the assembly files share. */
#include "arch.h"
#include "interpose/patch/tables.h"

.macro function name
	.globl \name
	.hidden \name
	.type \name, %function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro move_sp bytes
	add sp, sp, #\bytes
	.cfi_adjust_cfa_offset -(\bytes)
.endm

.macro address register, symbol
	adrp \register, \symbol
	add \register, \register, #:lo12:\symbol
.endm

/* `base` is the 64-bit name of `register`, if that is a 32-bit one. */
.macro load register, symbol, base
	.ifb \base
	load \register, \symbol, \register
	.else
	adrp \base, \symbol
	ldr \register, [\base, #:lo12:\symbol]
	.endif
.endm

/* Without this note the loader would leave the shim's pages unguarded in a program that has BTI. */
	.section .note.gnu.property, "a"
	.p2align 3
	.long 4, 16, 5 /* NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.long 0xc0000000, 4, 1, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI */

	.section .note.GNU-stack, "", %progbits

	.text
